//! Making the GPU driver's exit handlers run after the application's, or not at all.
//!
//! Handlers run in the reverse order of their registering, and the GPU's driver is loaded late. So by the time that
//! the destructor of a C++ global calls OpenCL, the driver's own globals are gone, and compiling a kernel crashes in
//! lavapipe's LLVM. The C library has no call that defers a handler, so this moves them in its list. It does so only
//! once it has recognised that list by an entry of its own.

use std::ffi::{c_int, c_void};
use std::io::Read;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::sync::OnceLock;

use super::libraries;

/// glibc's `exit_function`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Handler {
    kind: usize,
    function: usize,
    argument: usize,
    /// An address in the library that registered it.
    owner: usize,
}

/// The kind of the handlers that have an owner.
const OWNED: usize = 4;
/// The kind of those that have run.
const SPENT: usize = 0;

static LIST: OnceLock<Option<usize>> = OnceLock::new();

/// glibc's `exit_function_list`. The last handler of the first block runs first.
#[repr(C)]
struct Block {
    older: *mut Block,
    count: usize,
    handlers: [Handler; 32],
}

unsafe extern "C" {
    fn __cxa_atexit(function: extern "C" fn(*mut c_void), argument: *mut c_void, owner: *mut c_void) -> c_int;
}

/// The address of the C library's pointer to the first block.
fn find_list() -> Option<usize> {
    // The optimiser would leave out the registering of an empty function.
    extern "C" fn nothing(argument: *mut c_void) {
        std::hint::black_box(argument);
    }
    let mark = (&raw const LIST).addr();
    // SAFETY: the handler does nothing, and its argument and owner are only compared.
    unsafe { __cxa_atexit(nothing, mark as _, mark as _) };
    // Through a pipe, a word that is no pointer gives an error rather than a crash. Sandboxes forbid the other ways.
    let (reader, writer) = std::io::pipe().ok()?;
    let words_at = |addresses: Range<usize>| {
        let mut bytes = vec![0; addresses.len()];
        for (start, piece) in addresses.step_by(libc::PIPE_BUF).zip(bytes.chunks_mut(libc::PIPE_BUF)) {
            // SAFETY: the kernel checks the addresses, and an empty pipe has room for the piece.
            let count = usize::try_from(unsafe { libc::write(writer.as_raw_fd(), start as _, piece.len()) }).ok()?;
            (&reader).read_exact(&mut piece[..count]).ok().filter(|()| count == piece.len())?;
        }
        Some(bytes.as_chunks().0.iter().copied().map(usize::from_ne_bytes).collect::<Vec<_>>())
    };
    let ends_with_mark = |block: usize| {
        let words = words_at(block..block.checked_add(size_of::<Block>())?)?;
        let last = words[2..].as_chunks::<4>().0.get(words[1].checked_sub(1)?)?;
        Some([last[0], last[2], last[3]] == [OWNED, mark, mark])
    };
    let c_library = libraries::loaded().into_iter().find(|library| library.is_named("libc.so"))?;
    c_library.data.into_iter().find_map(|data| {
        let start = data.start.next_multiple_of(size_of::<usize>());
        let is_list = |&word: &usize| word != 0 && ends_with_mark(word) == Some(true);
        Some(start + words_at(start..data.end)?.iter().position(is_list)? * size_of::<usize>())
    })
}

/// All others keep their order.
pub(super) fn defer_driver_handlers() {
    let mut deferred = None;
    edit_handlers(|handlers, is_drivers| {
        handlers.sort_by_cached_key(is_drivers);
        deferred = Some(handlers.iter().filter(|handler| is_drivers(handler)).count());
    });
    match deferred {
        Some(count) => log::debug!("deferred {count} exit handlers of the GPU's driver"),
        None => log::debug!("the C library's exit handlers were not found, so the GPU driver's keep their place"),
    }
}

pub(super) fn cancel_driver_handlers() {
    edit_handlers(|handlers, is_drivers| {
        handlers.iter_mut().filter(|handler| is_drivers(handler)).for_each(|handler| handler.kind = SPENT);
    });
}

/// Only for the thread that runs the exit handlers. `edit` gets those that are left, in the order of their running.
fn edit_handlers(edit: impl FnOnce(&mut [Handler], &dyn Fn(&Handler) -> bool)) {
    let Some(list) = *LIST.get_or_init(find_list) else { return };
    let data: Vec<_> = libraries::of_driver().into_iter().flat_map(|library| library.data).collect();
    let is_drivers = |handler: &Handler| handler.kind == OWNED && data.iter().any(|data| data.contains(&handler.owner));
    // SAFETY: the list has the layout that `find_list` saw. Only this thread takes handlers from it, and it reads each
    // one when its turn comes. Other threads add theirs behind those that are moved here.
    unsafe {
        let mut places = Vec::new();
        let mut block = std::ptr::with_exposed_provenance::<*mut Block>(list).read();
        while !block.is_null() {
            places.extend((0..(*block).count).rev().map(|index| &raw mut (*block).handlers[index]));
            block = (*block).older;
        }
        let mut handlers: Vec<_> = places.iter().map(|place| place.read()).collect();
        edit(&mut handlers, &is_drivers);
        places.into_iter().zip(handlers).for_each(|(place, handler)| place.write(handler));
    }
}
