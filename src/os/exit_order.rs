//! Making the GPU driver's exit handlers run after the application's.
//!
//! Handlers run in the reverse order of their registering, and the GPU's driver is loaded late. So by the time that
//! the destructor of a C++ global calls OpenCL, the driver's own globals are gone, and compiling a kernel crashes in
//! lavapipe's LLVM. The C library has no call that defers a handler, so this moves them in its list. It does so only
//! once it has recognised that list by an entry of its own.

use std::collections::HashSet;
use std::ffi::{CStr, CString, c_int, c_void};
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;

use parking_lot::Mutex;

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

struct Library {
    path: CString,
    /// Its segments that hold variables.
    data: Vec<Range<usize>>,
}

impl Library {
    fn is_named(&self, start: &str) -> bool {
        self.path.to_bytes().rsplit(|&byte| byte == b'/').next().is_some_and(|name| name.starts_with(start.as_bytes()))
    }
}

fn libraries() -> Vec<Library> {
    extern "C" fn add(info: *mut libc::dl_phdr_info, _: usize, found: *mut c_void) -> c_int {
        // SAFETY: the C library describes one loaded object, and passes on the vector that it was given below.
        let (base, path, segments, found) = unsafe {
            let info = &*info;
            let segments = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            (info.dlpi_addr, CStr::from_ptr(info.dlpi_name), segments, &mut *found.cast::<Vec<Library>>())
        };
        let data =
            segments.iter().filter(|segment| segment.p_type == libc::PT_LOAD && segment.p_flags & libc::PF_W != 0);
        let data =
            data.map(|segment| (base + segment.p_vaddr) as usize..(base + segment.p_vaddr + segment.p_memsz) as usize);
        found.push(Library { path: path.into(), data: data.collect() });
        0
    }
    let mut found = Vec::new();
    // SAFETY: `add` takes its last argument for such a vector.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut found).cast()) };
    found
}

static DRIVER_LIBRARIES: Mutex<Vec<CString>> = Mutex::new(Vec::new());

/// The libraries that `start` loads count as the GPU driver's.
pub fn loading_driver<T>(start: impl FnOnce() -> T) -> T {
    let before: HashSet<_> = libraries().into_iter().map(|library| library.path).collect();
    let outcome = start();
    // Another OpenCL driver may have loaded LLVM already.
    let is_drivers = |library: &Library| !before.contains(&library.path) || library.is_named("libLLVM");
    DRIVER_LIBRARIES.lock().extend(libraries().into_iter().filter(is_drivers).map(|library| library.path));
    outcome
}

/// The address of the C library's pointer to the first block.
fn find_list() -> Option<usize> {
    // The optimiser would leave out the registering of an empty function.
    extern "C" fn nothing(argument: *mut c_void) {
        std::hint::black_box(argument);
    }
    let mark = (&raw const DRIVER_LIBRARIES).addr();
    // SAFETY: the handler does nothing, and its argument and owner are only compared.
    unsafe { __cxa_atexit(nothing, mark as _, mark as _) };
    // Through this file, a word that is no pointer gives an error rather than a crash.
    let memory = File::open("/proc/self/mem").ok()?;
    let words_at = |addresses: Range<usize>| {
        let mut bytes = vec![0; addresses.len()];
        memory.read_exact_at(&mut bytes, addresses.start as u64).ok()?;
        Some(bytes.as_chunks().0.iter().copied().map(usize::from_ne_bytes).collect::<Vec<_>>())
    };
    let ends_with_mark = |block: usize| {
        let words = words_at(block..block.checked_add(size_of::<Block>())?)?;
        let last = words[2..].as_chunks::<4>().0.get(words[1].checked_sub(1)?)?;
        Some([last[0], last[2], last[3]] == [OWNED, mark, mark])
    };
    let c_library = libraries().into_iter().find(|library| library.is_named("libc.so"))?;
    c_library.data.into_iter().find_map(|data| {
        let start = data.start.next_multiple_of(size_of::<usize>());
        let is_list = |&word: &usize| word != 0 && ends_with_mark(word) == Some(true);
        Some(start + words_at(start..data.end)?.iter().position(is_list)? * size_of::<usize>())
    })
}

/// Only for the thread that runs the exit handlers. All others keep their order.
pub(super) fn defer_driver_handlers() {
    static LIST: OnceLock<Option<usize>> = OnceLock::new();
    let Some(list) = *LIST.get_or_init(find_list) else { return };
    let paths = DRIVER_LIBRARIES.lock();
    let data: Vec<_> = libraries()
        .into_iter()
        .filter(|library| paths.contains(&library.path))
        .flat_map(|library| library.data)
        .collect();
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
        handlers.sort_by_cached_key(is_drivers);
        places.into_iter().zip(handlers).for_each(|(place, handler)| place.write(handler));
    }
}
