/// glibc's initial `mmap` threshold: an allocation of this size or more gets its own mapping.
const LARGE_BYTES: usize = 128 << 10;

/// Freeing a mapping raises glibc's threshold to that size, so later allocations come from the heap
/// and their pages are kept. The threshold never rises above 32 MiB.
const ALWAYS_MAPPED_BYTES: usize = 33 << 20;

/// An empty vector with room for `length` items, whose memory returns to the system when dropped.
///
/// A large one reserves more address space than it needs. Pages never touched cost nothing.
pub fn transient_buffer<T>(length: usize) -> Vec<T> {
    let mut buffer = Vec::new();
    if length * size_of::<T>() >= LARGE_BYTES {
        // This fails if address space is limited. The exact size is then reserved below.
        let _ = buffer.try_reserve_exact(length.max(ALWAYS_MAPPED_BYTES / size_of::<T>()));
    }
    buffer.reserve_exact(length);
    buffer
}
