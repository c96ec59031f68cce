/// glibc gives every allocation from 128 KiB up a mapping of its own, at first.
const LARGE_BYTES: usize = 128 << 10;

/// Once such a mapping is freed, glibc serves that size from its heap and keeps the pages. It
/// makes no such change for mappings over 32 MiB.
const ALWAYS_MAPPED_BYTES: usize = 33 << 20;

/// An empty vector with room for `length` items, whose memory returns to the system when dropped.
///
/// A large one reserves more address space than it needs. Pages never touched cost nothing.
pub fn transient_buffer<T>(length: usize) -> Vec<T> {
    let mut buffer = Vec::new();
    if length * size_of::<T>() >= LARGE_BYTES {
        // Where address space is rationed this fails, and the exact size below has to do.
        let _ = buffer.try_reserve_exact(length.max(ALWAYS_MAPPED_BYTES / size_of::<T>()));
    }
    buffer.reserve_exact(length);
    buffer
}
