//! Memory on the host's side of a transfer.

use std::ops::Range;
use std::ptr::NonNull;

use super::layout::{Extent, Layout, merge_rows};
use super::streaming;

/// A box in host memory that the driver does not own.
#[derive(Clone, Copy, Debug)]
pub struct HostWindow {
    base: NonNull<u8>,
    layout: Layout,
}

// SAFETY: whoever made the window lends its memory to the driver, whichever thread runs the command.
unsafe impl Send for HostWindow {}
// SAFETY: threads that share a window copy disjoint parts of it.
unsafe impl Sync for HostWindow {}

impl HostWindow {
    /// # Safety
    /// The box that it is used with must stay valid, and be left alone, until the command that uses it is complete.
    pub unsafe fn new(base: NonNull<u8>, layout: Layout) -> Self {
        HostWindow { base, layout }
    }

    pub(crate) fn at(self, origin: [u64; 3]) -> Self {
        HostWindow { layout: self.layout.at(origin), ..self }
    }

    pub(crate) fn layout(self) -> Layout {
        self.layout
    }

    /// The same start, with the rows and slices of `layout`.
    pub(crate) fn with_pitches(self, layout: Layout) -> Self {
        HostWindow { layout: Layout { offset: self.layout.offset, ..layout }, ..self }
    }

    pub(crate) fn start(self) -> *mut u8 {
        self.base.as_ptr().wrapping_add(self.layout.offset as usize)
    }

    /// The layout that counts from address 0.
    pub(crate) fn absolute(self) -> Layout {
        Layout { offset: self.start().addr() as u64, ..self.layout }
    }

    /// Repeats the pattern over the first `size` bytes, which are a multiple of its length.
    pub(crate) fn fill(self, pattern: &[u8], size: u64) {
        for offset in (0..size as usize).step_by(pattern.len()) {
            // SAFETY: the box is valid, as promised to `new`.
            unsafe { self.start().add(offset).copy_from_nonoverlapping(pattern.as_ptr(), pattern.len()) };
        }
    }

    pub(crate) fn addresses(self, extent: Extent) -> Range<usize> {
        let (base, bounds) = (self.base.addr().get(), self.layout.bounds(extent));
        base.wrapping_add(bounds.start as usize)..base.wrapping_add(bounds.end as usize)
    }

    /// The same, as a device counts addresses.
    pub(crate) fn span(self, extent: Extent) -> Range<u64> {
        let Range { start, end } = self.addresses(extent);
        start as u64..end as u64
    }

    pub(crate) fn copy_to(self, target: HostWindow, extent: Extent) {
        self.copy_rows(target, extent, std::ptr::copy);
    }

    /// The same, past the caches, to other memory that will not be read soon.
    pub(crate) fn stream_to(self, target: HostWindow, extent: Extent) {
        self.copy_rows(target, extent, streaming::copy);
    }

    fn copy_rows(self, target: HostWindow, extent: Extent, copy: unsafe fn(*const u8, *mut u8, usize)) {
        let ([from, to], extent) = merge_rows([self.layout, target.layout], extent);
        for (from, to) in from.rows(extent).zip(to.rows(extent)) {
            let [from, to] =
                [(self, from), (target, to)].map(|(window, row)| window.base.as_ptr().wrapping_add(row as usize));
            // SAFETY: both boxes are valid, as promised to `new`.
            unsafe { copy(from, to, extent[0] as usize) };
        }
    }
}
