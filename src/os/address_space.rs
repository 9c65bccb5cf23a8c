//! Taking ranges of the process's address space, without ever disturbing one that is in use.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use parking_lot::RwLock;

/// The start and the end of each range that nothing may access.
static RESERVED: RwLock<BTreeMap<u64, u64>> = RwLock::new(BTreeMap::new());

/// Whether any of these addresses stands for device memory, so that the host would crash on it.
pub fn is_reserved(addresses: &Range<u64>) -> bool {
    RESERVED.read().range(..addresses.end).next_back().is_some_and(|(_, &end)| end > addresses.start)
}

pub fn page_size() -> u64 {
    // SAFETY: the call has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as u64 }
}

/// The power of two below which the process has its memory: 2^47 on x86-64, but as little as 2^39 on aarch64.
pub fn end() -> u64 {
    // SAFETY: the call only reads a number. This one is an address at the top of the first stack.
    unsafe { libc::getauxval(libc::AT_RANDOM) }.next_power_of_two()
}

/// What a claimed range shows.
#[derive(Clone, Copy)]
pub enum Backing<'a> {
    Nothing,
    /// Private pages, which cost nothing until they are touched.
    Zeros,
    File(&'a OwnedFd),
}

/// A file in memory, whose pages can be mapped more than once.
pub fn memory_file(size: u64) -> io::Result<OwnedFd> {
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"pyroclast".as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, and nobody else has it.
    let file = unsafe { std::fs::File::from_raw_fd(descriptor) };
    file.set_len(size)?;
    Ok(file.into())
}

/// Whole pages of the address space, given back when dropped.
pub struct Claim(Range<u64>);

impl Claim {
    /// Wherever the system finds room.
    pub fn anywhere(size: u64, backing: Backing) -> io::Result<Claim> {
        Self::map(0..size, backing, 0)
    }

    /// The pages that hold these addresses. Fails with [`io::ErrorKind::AlreadyExists`] if any is in use.
    pub fn at(addresses: Range<u64>, backing: Backing) -> io::Result<Claim> {
        let pages = addresses.start - addresses.start % page_size()..addresses.end.next_multiple_of(page_size());
        let claim = Self::map(pages.clone(), backing, libc::MAP_FIXED_NOREPLACE)?;
        // A kernel that does not know the flag takes the address as a hint, and so goes elsewhere if it is in use.
        if claim.0 == pages { Ok(claim) } else { Err(io::ErrorKind::AlreadyExists.into()) }
    }

    fn map(pages: Range<u64>, backing: Backing, placing: libc::c_int) -> io::Result<Claim> {
        let (open, private) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        let (access, flags, descriptor) = match backing {
            Backing::Nothing => (libc::PROT_NONE, private | libc::MAP_NORESERVE, -1),
            Backing::Zeros => (open, private | libc::MAP_NORESERVE, -1),
            Backing::File(file) => (open, libc::MAP_SHARED, file.as_raw_fd()),
        };
        let size = pages.end - pages.start;
        // SAFETY: without `MAP_FIXED`, no existing mapping is replaced.
        let start = unsafe { libc::mmap(pages.start as _, size as usize, access, flags | placing, descriptor, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let start = start.expose_provenance() as u64;
        if matches!(backing, Backing::Nothing) {
            RESERVED.write().insert(start, start + size);
        }
        Ok(Claim(start..start + size))
    }

    pub fn start(&self) -> u64 {
        self.0.start
    }

    /// For when another has mapped over the range, and will unmap it.
    pub fn hand_over(self) {
        RESERVED.write().remove(&self.0.start);
        std::mem::forget(self);
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        RESERVED.write().remove(&self.0.start);
        // SAFETY: this is the mapping that `map` made.
        unsafe { libc::munmap(self.0.start as _, (self.0.end - self.0.start) as usize) };
    }
}

/// Whole pages that a GPU's driver has claimed for its device's memory, and that the host has no other use for.
pub struct Borrowed {
    pages: Range<u64>,
    is_open: bool,
}

impl Borrowed {
    /// If they are to be `open`, they show private pages. Otherwise they count as reserved.
    ///
    /// # Safety
    /// The driver must leave the range alone for as long as this lasts.
    pub unsafe fn new(pages: Range<u64>, is_open: bool) -> io::Result<Self> {
        if !is_open {
            RESERVED.write().insert(pages.start, pages.end);
            return Ok(Borrowed { pages, is_open });
        }
        if !shows_nothing(&std::fs::read_to_string("/proc/self/maps")?, &pages) {
            return Err(io::Error::other("the driver has mapped something there"));
        }
        let borrowed = Borrowed { pages, is_open };
        borrowed.protect(libc::PROT_READ | libc::PROT_WRITE).map(|()| borrowed)
    }

    fn protect(&self, access: libc::c_int) -> io::Result<()> {
        let (start, size) = (self.pages.start as _, (self.pages.end - self.pages.start) as usize);
        // SAFETY: these are anonymous pages that nothing else uses.
        let failed =
            unsafe { libc::mprotect(start, size, access) != 0 || libc::madvise(start, size, libc::MADV_DONTNEED) != 0 };
        if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
    }
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        if self.is_open {
            self.protect(libc::PROT_NONE).unwrap_or_else(|error| log::warn!("pages stay open: {error}"));
        } else {
            RESERVED.write().remove(&self.pages.start);
        }
    }
}

/// A file in memory, shown in place of pages that a GPU's driver has claimed and has no use for on the host.
pub struct Overlay(Range<u64>);

impl Overlay {
    /// # Safety
    /// The driver must keep the range from all other use for as long as this lasts.
    pub unsafe fn new(pages: Range<u64>, file: &OwnedFd) -> io::Result<Self> {
        let overlay = Overlay(pages);
        overlay.show(libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED, file.as_raw_fd()).map(|()| overlay)
    }

    /// Whether the driver has left it in place.
    pub fn is_intact(&self) -> io::Result<bool> {
        let own = format!("{:08x}-{:08x} rw-s ", self.0.start, self.0.end);
        Ok(std::fs::read_to_string("/proc/self/maps")?.lines().any(|line| line.starts_with(&own)))
    }

    fn show(&self, access: libc::c_int, flags: libc::c_int, descriptor: libc::c_int) -> io::Result<()> {
        let (start, size) = (self.0.start as _, (self.0.end - self.0.start) as usize);
        // SAFETY: the range is ours to replace, as promised to `new`.
        let mapped = unsafe { libc::mmap(start, size, access, flags | libc::MAP_FIXED, descriptor, 0) };
        if mapped == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(()) }
    }
}

impl Drop for Overlay {
    fn drop(&mut self) {
        let closed = self.show(libc::PROT_NONE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE, -1);
        closed.unwrap_or_else(|error| log::warn!("pages stay open: {error}"));
    }
}

/// Whether the process's `maps` have only anonymous pages there, which cannot be accessed.
fn shows_nothing(maps: &str, pages: &Range<u64>) -> bool {
    let harmless = |line: &str| {
        let [range, access, _, _, inode] = *line.split_whitespace().collect::<Vec<_>>().first_chunk()?;
        let (start, end) = range.split_once('-')?;
        let [start, end] = [start, end].map(|address| u64::from_str_radix(address, 16).ok());
        Some(end? <= pages.start || pages.end <= start? || (access, inode) == ("---p", "0"))
    };
    maps.lines().all(|line| harmless(line) == Some(true))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_inaccessible_anonymous_pages_can_be_borrowed() {
        let maps = "1000-3000 ---p 00000000 00:00 0\n3000-4000 ---s 00000000 00:05 7 /dev/gpu\n4000-5000 rw-p 00000000 00:00 0";
        let ranges = [0x1000..0x3000, 0x2000..0x4000, 0x4000..0x5000];
        assert_eq!(ranges.map(|pages| shows_nothing(maps, &pages)), [true, false, false]);
    }

    #[test]
    fn memory_in_use_is_left_alone() {
        let heap = vec![7u8; 1 << 16];
        let start = heap.as_ptr().addr() as u64;
        let refusal = Claim::at(start + 100..start + 200, Backing::Zeros).err().map(|error| error.kind());
        assert_eq!(refusal, Some(io::ErrorKind::AlreadyExists));
        assert!(heap.iter().all(|&byte| byte == 7));
    }

    #[test]
    fn a_file_shows_at_a_chosen_address_too() {
        // Far from where the system puts heaps, stacks and libraries.
        const CHOSEN: u64 = 0x31_0000_0000;
        let file = memory_file(page_size()).unwrap();
        let first = Claim::anywhere(page_size(), Backing::File(&file)).unwrap();
        let second = Claim::at(CHOSEN + 8..CHOSEN + 16, Backing::File(&file)).unwrap();
        assert_eq!(second.start(), CHOSEN);
        // SAFETY: both are open mappings of a whole page.
        unsafe {
            (first.start() as *mut u32).write_volatile(42);
            assert_eq!((CHOSEN as *const u32).read_volatile(), 42);
        }
    }

    #[test]
    fn a_reservation_is_known_while_it_lasts() {
        const CHOSEN: u64 = 0x32_0000_0000;
        let claim = Claim::at(CHOSEN..CHOSEN + 1, Backing::Nothing).unwrap();
        assert!(is_reserved(&(CHOSEN - 1..CHOSEN + 1)));
        assert!(!is_reserved(&(CHOSEN - 1..CHOSEN)) && !is_reserved(&(CHOSEN + page_size()..u64::MAX >> 26)));
        drop(claim);
        assert!(!is_reserved(&(CHOSEN..CHOSEN + 1)));
    }
}
