//! What a build saw of the file system, so that a cached result is used only while that still holds.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use memchr::memmem;
use serde::{Deserialize, Serialize};

use crate::front::clang::Source;
use crate::front::options::Options;

/// With any of these, the result depends on the clock, or on files that clang does not list.
const UNREPEATABLE: [&str; 6] = ["__DATE__", "__TIME__", "__TIMESTAMP__", "__has_include", "__has_embed", "#embed"];

/// Each place where clang found a header or may have looked for it, with the hash of the file there, if any. Relative
/// paths stay relative, so the working directory counts exactly where it matters.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Includes(Vec<(OsString, Option<[u8; blake3::OUT_LEN]>)>);

impl Includes {
    /// `None` when the build that began at `started` may not give the same result again.
    pub fn record(source: &Source, options: &Options, included: &[PathBuf], started: SystemTime) -> Option<Self> {
        if !source.texts(options).all(is_repeatable) {
            return None;
        }

        let mut folders = BTreeSet::from([Path::new(".")]);
        folders.extend(options.include_folders.iter().map(PathBuf::as_path));
        folders.extend(included.iter().filter_map(|path| path.parent()));
        let is_embedded = |path: &Path| source.headers.iter().any(|header| Path::new(".").join(header.name) == path);
        let mut places = BTreeSet::new();
        for path in included.iter().filter(|path| !is_embedded(path)) {
            path.is_file().then_some(())?;
            places.insert(path.clone());
            // A file of the same name in another of the folders could come to be found first.
            for name in folders.iter().filter_map(|folder| path.strip_prefix(folder).ok()) {
                places.extend(folders.iter().map(|folder| folder.join(name)));
            }
        }

        let mut seen = Vec::new();
        for place in places {
            let text = read(&place);
            if let Some(text) = &text {
                (is_repeatable(text) && last_change(&place)? < started).then_some(())?;
            }
            seen.push((place.into_os_string(), text.as_deref().map(hash)));
        }
        Some(Self(seen))
    }

    pub fn are_unchanged(&self) -> bool {
        self.0.iter().all(|(place, seen)| read(place.as_ref()).as_deref().map(hash) == *seen)
    }
}

fn is_repeatable(text: &[u8]) -> bool {
    UNREPEATABLE.iter().all(|word| memmem::find(text, word.as_bytes()).is_none())
}

fn read(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| fs::read(path).ok())?
}

fn hash(text: &[u8]) -> [u8; blake3::OUT_LEN] {
    blake3::hash(text).into()
}

/// A file that changed during the build may not be what clang read.
fn last_change(path: &Path) -> Option<SystemTime> {
    let file = fs::metadata(path).ok()?;
    SystemTime::UNIX_EPOCH.checked_add(Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two search folders, the second of which holds the header that was included.
    fn record(source: &str, header: &str, started: SystemTime) -> (tempfile::TempDir, Option<Includes>) {
        let root = tempfile::tempdir().unwrap();
        let include_folders = ["first", "second"].map(|name| root.path().join(name)).to_vec();
        include_folders.iter().for_each(|folder| fs::create_dir_all(folder.join("sub")).unwrap());
        let included = [root.path().join("second/sub/a.h")];
        fs::write(&included[0], header).unwrap();
        let options = Options { include_folders, ..Options::default() };
        (root, Includes::record(&Source::new(source.as_bytes()), &options, &included, started))
    }

    fn later() -> SystemTime {
        SystemTime::now() + Duration::from_secs(3600)
    }

    #[test]
    fn an_edited_or_shadowed_header_is_a_change() {
        for (written, matters) in [("second/sub/a.h", true), ("first/sub/a.h", true), ("first/other.h", false)] {
            let (root, includes) = record("", "1", later());
            fs::write(root.path().join(written), "2").unwrap();
            assert_eq!(includes.unwrap().are_unchanged(), !matters, "{written}");
        }
    }

    #[test]
    fn a_build_that_cannot_be_repeated_is_not_recorded() {
        assert!(record("__DATE__", "", later()).1.is_none());
        assert!(record("", "#if __has_include(<b.h>)", later()).1.is_none());
        assert!(record("", "", SystemTime::UNIX_EPOCH).1.is_none());
    }
}
