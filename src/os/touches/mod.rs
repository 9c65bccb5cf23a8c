//! Learning that the host touches pages whose contents are elsewhere, and holding it up until they are back.

mod signals;
mod userfault;

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::sync::{Arc, PoisonError, RwLock, Weak};

/// Has the contents of closed pages.
pub trait Keeper: Send + Sync {
    /// Puts them back and opens the pages, whatever goes wrong. They may be open already.
    fn recall(&self);
}

struct Watched {
    end: u64,
    keeper: Weak<dyn Keeper>,
}

/// By their first address. A signal handler reads it, so the lock is one that never allocates.
static WATCHED: RwLock<BTreeMap<u64, Watched>> = RwLock::new(BTreeMap::new());

/// Whether a system call on closed pages waits for them too. Where not, it fails with `EFAULT`.
pub fn holds_up_system_calls() -> bool {
    userfault::file().is_some()
}

/// Whole pages of a file in memory, which can be closed to the host.
pub struct Watch(Range<u64>);

impl Watch {
    /// # Safety
    /// The pages must stay a shared mapping of such a file for as long as this lasts.
    pub unsafe fn new(pages: Range<u64>, keeper: Weak<dyn Keeper>) -> Self {
        WATCHED.write().unwrap_or_else(PoisonError::into_inner).insert(pages.start, Watched { end: pages.end, keeper });
        Watch(pages)
    }

    /// On return the host has no way left to them. The file keeps its bytes.
    pub fn close(&self) -> io::Result<()> {
        match userfault::file() {
            Some(file) => userfault::register(file, &self.0),
            None => signals::handle().and_then(|()| self.protect(libc::PROT_NONE)),
        }?;
        // Libraries that pin pages for a network adapter also take this call as the end of them.
        // SAFETY: in a shared mapping it only drops the entries of the page table.
        outcome(unsafe { libc::madvise(self.0.start as _, self.size(), libc::MADV_DONTNEED) })
    }

    pub fn open(&self) -> io::Result<()> {
        match userfault::file() {
            Some(file) => userfault::unregister(file, &self.0),
            None => self.protect(libc::PROT_READ | libc::PROT_WRITE),
        }
    }

    fn protect(&self, access: libc::c_int) -> io::Result<()> {
        // SAFETY: the pages are those that were promised, and a touch of them is handled.
        outcome(unsafe { libc::mprotect(self.0.start as _, self.size(), access) })
    }

    fn size(&self) -> usize {
        (self.0.end - self.0.start) as usize
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        WATCHED.write().unwrap_or_else(PoisonError::into_inner).remove(&self.0.start);
    }
}

fn outcome(status: libc::c_int) -> io::Result<()> {
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn keeper_at(address: u64) -> Option<Weak<dyn Keeper>> {
    let watched = WATCHED.read().unwrap_or_else(PoisonError::into_inner);
    let (_, found) = watched.range(..=address).next_back()?;
    (address < found.end).then(|| found.keeper.clone())
}

/// Gives whether the address is watched.
fn answer(address: u64) -> bool {
    keeper_at(address).as_ref().and_then(Weak::upgrade).inspect(|keeper| keeper.recall()).is_some()
}

/// Opens all pages. The caller must not be a keeper at work.
pub fn recall_all() {
    let watched = WATCHED.read().unwrap_or_else(PoisonError::into_inner);
    let keepers: Vec<Arc<dyn Keeper>> = watched.values().filter_map(|it| it.keeper.upgrade()).collect();
    drop(watched);
    keepers.iter().for_each(|keeper| keeper.recall());
}
