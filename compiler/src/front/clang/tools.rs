//! Finds clang, by looking at files rather than by running them.

use std::ffi::OsStr;
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::process;
use crate::{Error, Result};

pub const OTHER_CLANG: &str = "PYROCLAST_CLANG chooses another clang.";

/// The versions that are known to work. A later one is taken only where there is none of these.
const KNOWN: RangeInclusive<u32> = 15..=23;
const LAST_SEARCHED: u32 = 40;
/// Without typed pointers, these versions could not tell an image from a buffer.
const LAST_WITH_TYPED_POINTERS: u32 = 16;

/// `-O2` only makes clang emit what an optimising build would: loop hints, and the bodies of `inline` functions.
/// LLVM's optimiser stays off, as ours knows the device and takes less time.
const COMMON_FLAGS: &str = "-cc1 -triple spir64 -O2 -disable-llvm-passes -disable-lifetime-markers \
    -relaxed-aliasing -finclude-default-header -discard-value-names -disable-free -disable-llvm-verifier \
    -nostdsysteminc -o -";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clang {
    pub path: PathBuf,
}

/// What a clang's resource folder tells of it.
struct Installation {
    version: u32,
    /// Holds clang's OpenCL headers.
    include_folder: PathBuf,
}

impl Clang {
    /// Searches `PATH`, unless one is chosen. A choice is a path, or a name to look for in `PATH`.
    pub fn find(chosen: Option<&Path>) -> Result<Self> {
        let path = env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin".into());
        Self::find_in(&env::split_paths(&path).filter(|folder| folder.is_absolute()).collect::<Vec<_>>(), chosen)
    }

    fn find_in(folders: &[PathBuf], chosen: Option<&Path>) -> Result<Self> {
        let search = |name: &Path| folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file());
        let path = match chosen {
            Some(name) if name.parent() == Some(Path::new("")) => search(name),
            Some(path) => path.is_file().then(|| path.into()),
            None => {
                let plain = search("clang".as_ref());
                let plain_version = plain.as_deref().and_then(Installation::beside).map(|found| found.version);
                let of_version = |version| {
                    let plain = || plain.clone().filter(|_| plain_version == Some(version));
                    search(format!("clang-{version}").as_ref()).or_else(plain)
                };
                KNOWN.rev().chain(KNOWN.end() + 1..=LAST_SEARCHED).find_map(of_version).or(plain)
            }
        };
        let name = chosen.unwrap_or("clang".as_ref());
        path.map(|path| Self { path }).ok_or_else(|| unusable(&format!("cannot find {}", name.display())))
    }

    /// A command that writes to its standard output and lacks only an action, and clang's major version.
    pub fn command(&self) -> Result<(Command, u32)> {
        let Installation { version, include_folder } = self.installation()?;
        let mut command = Command::new(&self.path);
        command.args(COMMON_FLAGS.split_whitespace()).arg("-internal-isystem").arg(include_folder);
        command.args((version <= LAST_WITH_TYPED_POINTERS).then_some("-no-opaque-pointers"));
        Ok((command, version))
    }

    /// Asks clang only when it does not stand in an ordinary installation, as a wrapper script does not.
    fn installation(&self) -> Result<Installation> {
        let installation = match Installation::beside(&self.path) {
            Some(installation) => Some(installation),
            None => {
                let mut command = Command::new(&self.path);
                command.arg("-print-resource-dir");
                Installation::at(Path::new(OsStr::from_bytes(process::run(&[], command)?.output.trim_ascii())))
            }
        };
        let clang = self.path.display();
        match installation {
            Some(installation) if installation.version >= *KNOWN.start() => Ok(installation),
            Some(Installation { version, .. }) => Err(unusable(&format!("{clang} is version {version}"))),
            None => Err(unusable(&format!("{clang} crashed, or is not a clang with OpenCL headers"))),
        }
    }
}

impl Installation {
    /// The resource folder is `../lib/clang/VERSION` from the real executable. Several versions may share a prefix.
    fn beside(clang: &Path) -> Option<Self> {
        let real = clang.canonicalize().ok()?;
        let prefix = real.parent()?.parent()?;
        let named = version_in_name(&real);
        let folders = ["lib/clang", "lib64/clang"].into_iter().flat_map(|folder| fs::read_dir(prefix.join(folder)));
        let mut found = (folders.flatten().flatten().filter_map(|entry| Self::at(&entry.path())))
            .filter(|installation| named.is_none_or(|version| version == installation.version));
        let first = found.next()?;
        found.all(|other| other.version == first.version).then_some(first)
    }

    fn at(resource_folder: &Path) -> Option<Self> {
        let version = resource_folder.file_name()?.to_str()?.split('.').next()?.parse().ok()?;
        let include_folder = resource_folder.join("include");
        include_folder.join("opencl-c-base.h").is_file().then_some(Self { version, include_folder })
    }
}

fn version_in_name(tool: &Path) -> Option<u32> {
    tool.file_name()?.to_str()?.rsplit_once('-')?.1.parse().ok()
}

fn unusable(reason: &str) -> Error {
    let oldest = KNOWN.start();
    Error::Toolchain(format!(
        "{reason}. Building OpenCL C needs clang {oldest} or later (on Debian 12: apt install clang-{oldest}). \
         {OTHER_CLANG}"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A plain `clang` among the names is of version 18.
    fn choice_among(names: &str, chosen: Option<&str>) -> Result<String> {
        let root = tempfile::tempdir().unwrap();
        let [programs, headers] = ["bin", "lib/clang/18/include"].map(|folder| root.path().join(folder));
        for path in names.split_whitespace().map(|name| programs.join(name)).chain([headers.join("opencl-c-base.h")]) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        Ok(Clang::find_in(&[programs], chosen.map(Path::new))?.path.file_name().unwrap().display().to_string())
    }

    #[test]
    fn the_newest_known_version_is_taken() {
        assert_eq!(choice_among("clang clang-15 clang-19 clang-39", None).unwrap(), "clang-19");
        assert_eq!(choice_among("clang clang-14 clang-16", None).unwrap(), "clang");
        assert_eq!(choice_among("clang-14 clang-38 clang-39", None).unwrap(), "clang-38");
        assert_eq!(choice_among("clang-15 clang-19", Some("clang-15")).unwrap(), "clang-15");
    }

    #[test]
    fn a_missing_clang_says_what_to_install() {
        assert!(choice_among("clang-14", None).unwrap_err().to_string().contains("apt install clang-15"));
    }
}
