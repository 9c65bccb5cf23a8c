//! Pointers to the application's values. See the parent module for why reading and writing through them is sound.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::NonNull;

use pyroclast::cl::*;
use pyroclast::engine::HostWindow;
use pyroclast::engine::layout::Layout;
use pyroclast::{Result, ensure, error};

/// The values behind a parameter. They are borrowed from that, and so cannot outlast the call.
fn slice_of<P, T>(_parameter: &P, start: *const T, count: usize) -> Option<&[T]> {
    let is_possible = start.is_aligned() && count <= isize::MAX as usize / size_of::<T>();
    // SAFETY: the application gave this many.
    (!start.is_null() && is_possible).then(|| unsafe { std::slice::from_raw_parts(start, count) })
}

/// An optional place for one result.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Out<T>(pub(super) *mut T);

impl<T> Out<T> {
    pub const NONE: Self = Out(std::ptr::null_mut());

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn set(&self, value: T) {
        if !self.is_null() {
            // SAFETY: the application gave this place for a `T`.
            unsafe { self.0.write_unaligned(value) };
        }
    }
}

/// An optional place for several results.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct OutArray<T>(*mut T);

impl<T> OutArray<T> {
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// Writes as many of the values as there is `room` for.
    pub fn fill(&self, room: usize, values: impl IntoIterator<Item = T>) {
        for (index, value) in values.into_iter().take(if self.is_null() { 0 } else { room }).enumerate() {
            // SAFETY: the application gave room for this many.
            unsafe { self.0.add(index).write_unaligned(value) };
        }
    }

    /// Answers a call that lists things: it asks for some of them, for their count, or for both.
    pub fn list(&self, room: cl_uint, count: Out<cl_uint>, values: Vec<T>) -> Result<()> {
        ensure!(room > 0 || self.is_null(), CL_INVALID_VALUE, "the list has room for no entry");
        ensure!(!self.is_null() || !count.is_null(), CL_INVALID_VALUE, "neither the list nor its length is asked for");
        count.set(values.len() as cl_uint);
        self.fill(room as usize, values);
        Ok(())
    }
}

/// Values whose count the call gives.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Array<T>(*const T);

impl<T: Copy> Array<T> {
    pub const NONE: Self = Array(std::ptr::null());

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// `None` if it is null.
    pub fn get(&self, count: usize) -> Option<&[T]> {
        slice_of(self, self.0, count)
    }

    /// For a list that must have entries.
    pub fn required(&self, count: usize, what: &str) -> Result<&[T]> {
        self.get(count).filter(|_| count > 0).ok_or_else(|| error!(CL_INVALID_VALUE, "{what} is null or empty"))
    }

    /// For a list that is null exactly when its count is 0.
    pub fn optional(&self, count: cl_uint, code: cl_int, what: &str) -> Result<&[T]> {
        ensure!(self.is_null() == (count == 0), code, "{what} must be null exactly when its length is 0");
        Ok(self.get(count as usize).unwrap_or_default())
    }
}

impl Array<u8> {
    /// Its start as one value, which need not be aligned. The caller has checked the size.
    pub fn read<T: Copy>(self) -> Option<T> {
        // SAFETY: the application gave a value of this type.
        (!self.is_null()).then(|| unsafe { self.0.cast::<T>().read_unaligned() })
    }
}

/// A string that ends with NUL, or whose length the call gives.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    pub fn get(&self) -> Option<&[u8]> {
        // SAFETY: the application gave a string that ends with NUL.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    /// A length of 0 stands for a string that ends with NUL.
    pub fn with_length(&self, length: usize) -> Option<&[u8]> {
        if length == 0 { self.get() } else { slice_of(self, self.0.cast(), length) }
    }
}

/// Pairs of a name and a value, ended by a name of 0.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Properties<T>(*const T);

impl<T: Copy + Default + PartialEq + std::fmt::LowerHex> Properties<T> {
    pub const NONE: Self = Properties(std::ptr::null());

    /// The whole list with its end, or nothing if it is null. Each name goes to `check` before its value is passed over.
    pub fn read(self, duplicate: cl_int, mut check: impl FnMut(T, T) -> Result<()>) -> Result<Vec<T>> {
        self.read_with_lists(duplicate, &[], |name, values| check(name, values[0]))
    }

    /// For a call that has no properties yet.
    pub fn read_none(self) -> Result<()> {
        let refuse = |name, _| Err(error!(CL_INVALID_PROPERTY, "the property {name:#x} is not supported"));
        self.read(CL_INVALID_PROPERTY, refuse).map(drop)
    }

    /// As `read`, where each of the `lists` names is followed by any number of values and a 0.
    pub fn read_with_lists(
        self,
        duplicate: cl_int,
        lists: &[T],
        mut check: impl FnMut(T, &[T]) -> Result<()>,
    ) -> Result<Vec<T>> {
        let (mut list, mut names, end) = (Vec::new(), Vec::new(), T::default());
        if self.0.is_null() {
            return Ok(list);
        }
        let next = |list: &mut Vec<T>| {
            // SAFETY: the application's list goes on up to a name of 0, and each name before that has its values.
            list.push(unsafe { self.0.add(list.len()).read_unaligned() });
            list[list.len() - 1]
        };
        while let name = next(&mut list)
            && name != end
        {
            ensure!(!names.contains(&name), duplicate, "the property {name:#x} is given twice");
            names.push(name);
            let (start, is_list) = (list.len(), lists.contains(&name));
            while next(&mut list) != end && is_list {}
            check(name, &list[start..list.len() - usize::from(is_list)])?;
        }
        Ok(list)
    }
}

/// The application's memory for a command or a buffer, or the address of a mapping.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct HostPointer(Option<NonNull<u8>>);

impl HostPointer {
    /// One to give to the application.
    pub fn of(address: *mut u8) -> Self {
        HostPointer(NonNull::new(address))
    }

    pub fn address(self) -> *mut u8 {
        self.0.map_or(std::ptr::null_mut(), NonNull::as_ptr)
    }

    pub fn window(self, layout: Layout) -> Option<HostWindow> {
        // SAFETY: the application lends this memory for as long as the specification says.
        self.0.map(|base| unsafe { HostWindow::new(base, layout) })
    }
}

/// What the application wants passed to its callback.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct UserData(*mut c_void);

// SAFETY: we only hand it back, and the specification has callbacks run on any thread.
unsafe impl Send for UserData {}
// SAFETY: as for `Send`.
unsafe impl Sync for UserData {}

impl UserData {
    /// Fails for data that no callback would get.
    pub fn check_has_callback(self, has_callback: bool) -> Result<()> {
        ensure!(has_callback || self.0.is_null(), CL_INVALID_VALUE, "user data is given without a callback");
        Ok(())
    }
}

impl OutArray<u8> {
    /// For `CL_PROGRAM_BINARIES`, whose answer is written through the pointers that stand in its place.
    pub fn as_targets(&self, count: usize) -> &[OutArray<u8>] {
        slice_of(self, self.0.cast_const().cast(), count).unwrap_or_default()
    }
}
