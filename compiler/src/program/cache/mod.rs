//! The disk cache: blobs by key, shared between the processes of one user.
//!
//! An entry is one file, renamed into place once whole, that starts with a checksum of its key and contents. Reading
//! takes no lock, and every failure is a miss.

mod claims;
mod includes;
mod programs;

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub use claims::Claim;
pub(crate) use includes::Includes;

/// Sizes count whole blocks, as the disk does.
const BLOCK_BYTES: u64 = 4096;

/// Grows by a byte for each block stored. Appending is atomic, so its length tells every process when to evict
/// without any of them listing the folder.
const TALLY: &str = "tally";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cache {
    folder: PathBuf,
    limit: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key(blake3::Hash);

pub struct KeyBuilder(blake3::Hasher);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub entries: usize,
    pub bytes: u64,
}

impl KeyBuilder {
    /// `kind` keeps apart the keys of different uses.
    pub fn new(kind: &str) -> Self {
        let mut builder = Self(blake3::Hasher::new());
        builder.add(kind.as_bytes());
        builder
    }

    pub fn add(&mut self, part: &[u8]) -> &mut Self {
        self.0.update(&part.len().to_le_bytes()).update(part);
        self
    }

    /// Adds what changes when a file is replaced, without reading it.
    pub fn add_file_identity(&mut self, path: &Path) -> &mut Self {
        let identity = fs::metadata(path).map(|file| (file.len(), file.mtime(), file.mtime_nsec())).ok();
        self.add(path.as_os_str().as_encoded_bytes()).add(format!("{identity:?}").as_bytes())
    }

    pub fn finish(&self) -> Key {
        Key(self.0.finalize())
    }
}

impl Key {
    fn file_name(&self) -> String {
        self.0.to_string()
    }

    fn checksum(&self, contents: &[u8]) -> blake3::Hash {
        blake3::keyed_hash(self.0.as_bytes(), contents)
    }
}

impl Cache {
    /// A cache of at most `limit` bytes in `folder`, which is made when the first entry is stored.
    pub fn new(folder: PathBuf, limit: u64) -> Self {
        Self { folder, limit }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn limit(&self) -> u64 {
        self.limit
    }

    pub fn get(&self, key: &Key) -> Option<Vec<u8>> {
        let mut file = File::open(self.private_folder().ok()?.join(key.file_name())).ok()?;
        let (mut checksum, mut contents) = ([0; blake3::OUT_LEN], Vec::new());
        file.read_exact(&mut checksum).ok()?;
        (&file).take(self.limit).read_to_end(&mut contents).ok()?;
        // Eviction goes by this time. A cache that cannot be written is still good to read.
        _ = file.set_modified(SystemTime::now());
        (key.checksum(&contents) == checksum).then_some(contents)
    }

    pub fn put(&self, key: &Key, contents: &[u8]) {
        if let Err(error) = self.store(key, contents) {
            log::info!("cannot write to the cache in {}: {error}", self.folder.display());
        }
    }

    /// Makes the folder of the entries, or says why it cannot be used.
    pub fn prepare(&self) -> io::Result<PathBuf> {
        DirBuilder::new().recursive(true).mode(0o700).create(self.entries_folder())?;
        self.private_folder()
    }

    pub fn usage(&self) -> io::Result<Usage> {
        let files = self.files()?;
        Ok(Usage { entries: files.len(), bytes: files.iter().map(|(_, file)| blocks(file.len()) * BLOCK_BYTES).sum() })
    }

    pub fn clear(&self) -> io::Result<()> {
        self.evict_down_to(0)?;
        remove(&self.entries_folder().join(TALLY))
    }

    /// Entries have a folder of their own, so that eviction never touches other files in the one that the user chose.
    fn entries_folder(&self) -> PathBuf {
        self.folder.join("entries")
    }

    /// Entries are code that we run, so nobody else may be able to plant one.
    fn private_folder(&self) -> io::Result<PathBuf> {
        let folder = self.entries_folder();
        let metadata = fs::metadata(&folder)?;
        if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o022 != 0 {
            return Err(io::Error::other("another user owns the folder or can write to it"));
        }
        Ok(folder)
    }

    fn store(&self, key: &Key, contents: &[u8]) -> io::Result<()> {
        let (needed, room) = (blocks((blake3::OUT_LEN + contents.len()) as u64), self.limit / BLOCK_BYTES);
        if needed > room {
            return Err(io::Error::other("the entry is larger than the cache"));
        }
        let folder = self.prepare()?;

        // Counted before it is written, so that what a killed process leaves behind is evicted in its turn.
        let mut tally = File::options().append(true).create(true).mode(0o600).open(folder.join(TALLY))?;
        tally.write_all(&vec![0; needed as usize])?;
        let counted = tally.metadata()?.len();
        if counted > room {
            let kept = self.evict_down_to((room - needed) * 3 / 4)?;
            let added_meanwhile = tally.metadata()?.len().saturating_sub(counted);
            tally.set_len(kept + needed + added_meanwhile)?;
        }

        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(key.checksum(contents).as_bytes())?;
        file.write_all(contents)?;
        file.persist(folder.join(key.file_name()))?;
        Ok(())
    }

    /// Removes the entries that were used longest ago, and returns the blocks that are left.
    fn evict_down_to(&self, wanted_blocks: u64) -> io::Result<u64> {
        let mut files = self.files()?;
        files.sort_by_key(|(_, file)| (file.mtime(), file.mtime_nsec()));
        let mut total: u64 = files.iter().map(|(_, file)| blocks(file.len())).sum();
        for (path, file) in files {
            if total <= wanted_blocks {
                break;
            }
            remove(&path)?;
            total -= blocks(file.len());
        }
        Ok(total)
    }

    /// The entries, whole or still being written.
    fn files(&self) -> io::Result<Vec<(PathBuf, Metadata)>> {
        let listing = match fs::read_dir(self.entries_folder()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            listing => listing?,
        };
        let is_ours = |name: &str| name.starts_with(".tmp") || blake3::Hash::from_hex(name).is_ok();
        let entries = listing.flatten().filter(|entry| entry.file_name().to_str().is_some_and(is_ours));
        Ok(entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok().filter(Metadata::is_file)?))).collect())
    }
}

fn blocks(bytes: u64) -> u64 {
    bytes.div_ceil(BLOCK_BYTES).max(1)
}

/// Another process may have been quicker.
fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn key(number: u32) -> Key {
        KeyBuilder::new("test").add(&number.to_le_bytes()).finish()
    }

    fn cache_of(blocks: u64) -> (tempfile::TempDir, Cache) {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(folder.path().join("a/b"), blocks * BLOCK_BYTES);
        (folder, cache)
    }

    #[test]
    fn entries_come_back_until_cleared() {
        let (_folder, cache) = cache_of(8);
        assert_eq!(cache.usage().unwrap(), Usage::default());
        cache.put(&key(1), b"one");
        assert_eq!((cache.get(&key(1)), cache.get(&key(2))), (Some(b"one".to_vec()), None));
        assert_eq!(cache.usage().unwrap(), Usage { entries: 1, bytes: BLOCK_BYTES });
        fs::write(cache.entries_folder().join("notes.txt"), "mine").unwrap();
        cache.clear().unwrap();
        assert_eq!(cache.get(&key(1)), None);
        assert!(cache.entries_folder().join("notes.txt").exists());
    }

    #[test]
    fn a_damaged_or_misplaced_entry_is_a_miss() {
        let (_folder, cache) = cache_of(8);
        cache.put(&key(1), b"one");
        let path = |number| cache.entries_folder().join(key(number).file_name());
        let whole = fs::read(path(1)).unwrap();
        fs::write(path(2), &whole).unwrap();
        assert_eq!(cache.get(&key(2)), None);
        for length in 0..whole.len() {
            fs::write(path(1), &whole[..length]).unwrap();
            assert_eq!(cache.get(&key(1)), None);
        }
    }

    #[test]
    fn the_least_recently_used_entries_make_room() {
        let (_folder, cache) = cache_of(8);
        cache.put(&key(0), b"favourite");
        for number in 1..40 {
            cache.put(&key(number), &[0; 5000]);
            assert!(cache.usage().unwrap().bytes <= cache.limit());
            assert!(cache.get(&key(number)).is_some() && cache.get(&key(0)).is_some());
        }
        cache.put(&key(40), &[0; 40_000]);
        assert_eq!((cache.get(&key(1)), cache.get(&key(40))), (None, None));
    }

    #[test]
    fn only_a_private_folder_is_trusted() {
        let (_folder, cache) = cache_of(8);
        cache.put(&key(1), b"one");
        assert_eq!(fs::metadata(cache.folder()).unwrap().mode() & 0o777, 0o700);
        fs::set_permissions(cache.entries_folder(), fs::Permissions::from_mode(0o777)).unwrap();
        assert_eq!(cache.get(&key(1)), None);
    }
}
