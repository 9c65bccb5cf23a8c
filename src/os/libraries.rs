//! The process's shared libraries, and which of them belong to the GPU's driver.

use std::collections::HashSet;
use std::ffi::{CStr, CString, c_int, c_void};
use std::ops::Range;
use std::sync::OnceLock;

use parking_lot::Mutex;

pub(super) struct Library {
    path: CString,
    /// What the addresses in its file are relative to.
    base: usize,
    /// Its segments that hold variables.
    pub data: Vec<Range<usize>>,
    /// Where its table of tags and values lies.
    dynamic_section: Option<Range<usize>>,
}

impl Library {
    pub fn is_named(&self, start: &str) -> bool {
        self.path.to_bytes().rsplit(|&byte| byte == b'/').next().is_some_and(|name| name.starts_with(start.as_bytes()))
    }

    /// Keeps the dynamic linker from running its destructors. Only for a process with one thread, which is exiting.
    pub fn cancel_destructors(&self) {
        const DT_FINI: usize = 13;
        const DT_FINI_ARRAYSZ: usize = 28;
        extern "C" fn nothing() {}
        let Some(section) = &self.dynamic_section else { return };
        // SAFETY: the section is a mapped array of tags and values among the library's data, and no other thread runs.
        // The linker reads these two values when it comes to the library, and adds the base to the first.
        unsafe {
            let page = section.start - section.start % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            if libc::mprotect(page as _, section.end - page, libc::PROT_READ | libc::PROT_WRITE) != 0 {
                return;
            }
            let start = std::ptr::with_exposed_provenance_mut::<[usize; 2]>(section.start);
            for [tag, value] in std::slice::from_raw_parts_mut(start, section.len() / size_of::<[usize; 2]>()) {
                match *tag {
                    DT_FINI => *value = (nothing as *const ()).addr().wrapping_sub(self.base),
                    DT_FINI_ARRAYSZ => *value = 0,
                    _ => {}
                }
            }
        }
    }
}

pub(super) fn loaded() -> Vec<Library> {
    extern "C" fn add(info: *mut libc::dl_phdr_info, _: usize, found: *mut c_void) -> c_int {
        // SAFETY: the C library describes one loaded object, and passes on the vector that it was given below.
        let (base, path, segments, found) = unsafe {
            let info = &*info;
            let segments = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            (info.dlpi_addr as usize, CStr::from_ptr(info.dlpi_name), segments, &mut *found.cast::<Vec<Library>>())
        };
        let writable = |kind| {
            let chosen = segments.iter().filter(move |it| it.p_type == kind && it.p_flags & libc::PF_W != 0);
            chosen.map(move |it| base + it.p_vaddr as usize..base + (it.p_vaddr + it.p_memsz) as usize)
        };
        let (data, dynamic_section) = (writable(libc::PT_LOAD).collect(), writable(libc::PT_DYNAMIC).next());
        found.push(Library { path: path.into(), base, data, dynamic_section });
        0
    }
    let mut found = Vec::new();
    // SAFETY: `add` takes its last argument for such a vector.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut found).cast()) };
    found
}

/// The name of the file behind a loaded library, which is usually known by a link.
pub fn file_name_of(library: &str) -> Option<String> {
    let path = loaded().into_iter().find(|loaded| loaded.is_named(library))?.path;
    Some(std::fs::canonicalize(path.to_str().ok()?).ok()?.file_name()?.to_str()?.into())
}

static DRIVER_PATHS: Mutex<Vec<CString>> = Mutex::new(Vec::new());
static DRIVER_NAMES: OnceLock<&[&str]> = OnceLock::new();

/// The libraries that `start` loads count as the GPU driver's. So do those whose names start with one of `names`,
/// whenever they are loaded.
pub fn loading_driver<T>(names: &'static [&'static str], start: impl FnOnce() -> T) -> T {
    DRIVER_NAMES.get_or_init(|| names);
    let before: HashSet<_> = loaded().into_iter().map(|library| library.path).collect();
    let outcome = start();
    DRIVER_PATHS.lock().extend(loaded().into_iter().map(|library| library.path).filter(|path| !before.contains(path)));
    outcome
}

pub(super) fn of_driver() -> Vec<Library> {
    let paths = DRIVER_PATHS.lock().clone();
    let has_name =
        |library: &Library| DRIVER_NAMES.get().is_some_and(|all| all.iter().any(|name| library.is_named(name)));
    loaded().into_iter().filter(|library| paths.contains(&library.path) || has_name(library)).collect()
}
