//! The application's standard output.

/// Goes through the C library's stream, to stay in order with what the application prints.
pub fn print(text: &[u8]) {
    unsafe extern "C" {
        static mut stdout: *mut libc::FILE;
    }
    if !text.is_empty() {
        // SAFETY: the C library's standard streams always exist, and lock themselves.
        unsafe {
            libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
            libc::fflush(stdout);
        }
    }
}
