//! Refusing work that cannot fit in memory, before the system kills the process for it.

use sysinfo::System;

use crate::error::{Error, Result};

/// Asking the system costs more than small fits do.
const ALWAYS_ALLOWED_BYTES: f64 = 256e6;

/// Checks that there is room for this many `f64` values; `purpose` completes "... needs".
pub(crate) fn require(values: f64, purpose: impl FnOnce() -> String) -> Result<()> {
    let bytes = 8.0 * values;
    if bytes <= ALWAYS_ALLOWED_BYTES {
        return Ok(());
    }
    let mut system = System::new();
    system.refresh_memory();
    let container = system
        .cgroup_limits()
        .map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    let free = system.available_memory().min(container) as f64;
    // The trial reservation touches no page. It fails under a limit on address space.
    if bytes > free || Vec::<u8>::new().try_reserve_exact(bytes as usize).is_err() {
        return Err(Error::OutOfMemory { purpose: purpose(), gigabytes: bytes / 1e9 });
    }
    Ok(())
}
