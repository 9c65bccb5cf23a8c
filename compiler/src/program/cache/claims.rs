//! Making an entry once, though many processes miss it at the same time, as the ranks of an MPI job do.

use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rustix::fs::{FlockOperation, flock};
use rustix::io::Errno;

use super::{Cache, Key};

/// The holder of a claim may have been stopped, or be in a debugger.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(5);

/// While this lasts, others wait for the entry. It ends with its process at the latest.
#[derive(Default)]
pub struct Claim(Option<(File, PathBuf)>);

impl Drop for Claim {
    fn drop(&mut self) {
        if let Some((file, path)) = &self.0 {
            _ = fs::remove_file(path);
            // Closing the file would leave the lock with any child that was forked meanwhile.
            _ = flock(file, FlockOperation::Unlock);
        }
    }
}

impl Cache {
    /// What `find` makes of the entry, once anybody who is making that has finished. Otherwise the caller is to make it.
    pub fn find_or_claim<T>(&self, key: &Key, find: impl Fn() -> Option<T>) -> Result<T, Claim> {
        find().ok_or(()).or_else(|()| {
            let claim = self.claim(key).unwrap_or_default();
            find().ok_or(claim)
        })
    }

    /// Those who have waited get none, so that a build which fails, or is never stored, is not made one after another.
    fn claim(&self, key: &Key) -> Option<Claim> {
        let path = self.prepare().ok()?.join(format!(".tmp-claim-{}", key.file_name()));
        let file = File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(&path).ok()?;
        if flock(&file, FlockOperation::NonBlockingLockExclusive) != Err(Errno::WOULDBLOCK) {
            return Some(Claim(Some((file, path))));
        }
        let deadline = Instant::now() + LONGEST_WAIT;
        while flock(&file, FlockOperation::NonBlockingLockShared) == Err(Errno::WOULDBLOCK) && Instant::now() < deadline
        {
            std::thread::sleep(POLL);
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

    use super::super::KeyBuilder;
    use super::*;

    #[test]
    fn of_many_that_miss_an_entry_one_makes_it() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, key) = (Cache::new(folder.path().into(), 1 << 20), KeyBuilder::new("test").finish());
        let (start, made) = (Barrier::new(32), AtomicU32::new(0));
        let get = || {
            start.wait();
            if let Err(_claim) = cache.find_or_claim(&key, || cache.get(&key)) {
                made.fetch_add(1, Relaxed);
                std::thread::sleep(10 * POLL);
                cache.put(&key, b"entry");
            }
        };
        std::thread::scope(|scope| (0..32).for_each(|_| drop(scope.spawn(get))));
        assert_eq!((made.into_inner(), cache.usage().unwrap().entries), (1, 1));
    }
}
