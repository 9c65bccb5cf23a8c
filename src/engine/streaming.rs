//! Copying with stores that pass the caches by, and so need not read the memory that they overwrite. The C library does
//! that only for copies far larger than the pieces of a transfer.

/// # Safety
/// Both runs of bytes must be valid, and apart.
#[cfg(target_arch = "x86_64")]
pub unsafe fn copy(from: *const u8, to: *mut u8, size: usize) {
    use std::arch::x86_64::{_mm_loadu_si128, _mm_sfence, _mm_stream_si128};
    const LINE: usize = 64;
    /// A shorter run gains less than the fence costs.
    const LEAST: usize = 4096;
    let start = if size < LEAST { size } else { to.addr().wrapping_neg() % LINE };
    let end = size - (size - start) % LINE;
    // SAFETY: the caller's promise. The streaming stores are aligned, and fenced before anything else can see them.
    unsafe {
        from.copy_to_nonoverlapping(to, start);
        from.add(end).copy_to_nonoverlapping(to.add(end), size - end);
        for line in (start..end).step_by(LINE) {
            for at in [0, 16, 32, 48].map(|part| line + part) {
                _mm_stream_si128(to.add(at).cast(), _mm_loadu_si128(from.add(at).cast()));
            }
        }
        if start < end {
            _mm_sfence();
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub use std::ptr::copy_nonoverlapping as copy;

#[cfg(test)]
mod tests {
    #[test]
    fn exactly_the_bytes_asked_for_are_copied_at_any_alignment() {
        let source: Vec<u8> = (0..6000_u32).map(|index| (index % 251) as u8 + 1).collect();
        for (offset, size) in (0..70).flat_map(|offset| [0, 1, 4095, 4096, 5000 + offset].map(|size| (offset, size))) {
            let (mut got, mut expected) = (vec![0; 6000], vec![0; 6000]);
            expected[offset..][..size].copy_from_slice(&source[3..][..size]);
            // SAFETY: both runs lie within their vectors.
            unsafe { super::copy(source[3..].as_ptr(), got[offset..].as_mut_ptr(), size) };
            assert!(got == expected, "{size} bytes at {offset}");
        }
    }
}
