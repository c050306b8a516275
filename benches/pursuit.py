"""The pursuits and the default regressor on large data, beside histogram boosting."""

from sklearn.ensemble import HistGradientBoostingRegressor
from timing import best_time, extra_memory, standard_data

import suffice

if __name__ == "__main__":
    X, y = standard_data(1_000_000, 50)
    print(f"\n1,000,000 x 50, which takes {X.nbytes / 1e6:.0f} MB")
    ours = suffice.AdditivePursuit(), suffice.ProjectionPursuit(), suffice.SufficientRegressor()
    for model in *ours, HistGradientBoostingRegressor():
        seconds = best_time(lambda model=model: model.fit(X, y), 2)
        megabytes = extra_memory(lambda model=model: model.fit(X, y)) / 1e6
        line = f"{model!s:<34}fit {seconds:5.2f} s, {megabytes:4.0f} MB"
        if hasattr(model, "predict"):
            seconds = best_time(lambda model=model: model.predict(X[:100_000]), 3)
            line += f"; 100,000 predictions {seconds:.3f} s"
        print(line)
