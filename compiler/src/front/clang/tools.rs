//! Finds a matching clang and llvm-spirv, by looking at files rather than by running them.

use std::ffi::OsStr;
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::process;
use crate::{Error, Result};

pub(super) const ADVICE: &str = "Building OpenCL C needs clang and llvm-spirv of the same version, 15 or later \
    (on Debian 12: apt install clang-15 llvm-spirv-15). PYROCLAST_CLANG and PYROCLAST_LLVM_SPIRV choose others.";

/// The version suffixes that are tried, oldest first.
const VERSIONS: RangeInclusive<u32> = 15..=40;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tools {
    pub clang: PathBuf,
    pub llvm_spirv: PathBuf,
}

/// What a clang's resource folder tells of it.
pub(super) struct Installation {
    pub version: u32,
    /// Holds clang's OpenCL headers.
    pub include_folder: PathBuf,
}

impl Tools {
    /// Searches `PATH` for each tool that is not chosen. A choice is a path, or a name to look for in `PATH`.
    pub fn find(clang: Option<&Path>, llvm_spirv: Option<&Path>) -> Result<Self> {
        let path = env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin".into());
        Self::find_in(env::split_paths(&path).filter(|folder| folder.is_absolute()).collect(), clang, llvm_spirv)
    }

    fn find_in(folders: Vec<PathBuf>, clang: Option<&Path>, llvm_spirv: Option<&Path>) -> Result<Self> {
        let search = |name: &OsStr| folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file());
        let versioned = |tool: &str, version: u32| search(format!("{tool}-{version}").as_ref());
        let resolve = |chosen: &Path| {
            let is_name = chosen.parent() == Some(Path::new(""));
            let found = if is_name { search(chosen.as_ref()) } else { chosen.is_file().then(|| chosen.into()) };
            found.ok_or_else(|| missing(&chosen.to_string_lossy()))
        };
        let llvm_spirv = llvm_spirv.map(resolve).transpose()?;
        let clang = match clang {
            Some(chosen) => resolve(chosen)?,
            None => (llvm_spirv.as_deref().and_then(version_in_name))
                .and_then(|version| versioned("clang", version))
                .or_else(|| {
                    VERSIONS.into_iter().find_map(|n| versioned("llvm-spirv", n).and_then(|_| versioned("clang", n)))
                })
                .or_else(|| search("clang".as_ref()))
                .or_else(|| VERSIONS.into_iter().find_map(|version| versioned("clang", version)))
                .ok_or_else(|| missing("clang"))?,
        };
        let llvm_spirv = llvm_spirv
            .or_else(|| {
                let version = version_in_name(&clang).or_else(|| Some(Installation::beside(&clang)?.version));
                let beside = |name: String| Some(clang.with_file_name(name)).filter(|path| path.is_file());
                let matching = |n| beside(format!("llvm-spirv-{n}")).or_else(|| versioned("llvm-spirv", n));
                // A clang of unknown version, such as a wrapper script, is paired with what the search would choose.
                let any = || VERSIONS.filter(|_| version.is_none()).find_map(matching);
                (version.and_then(matching).or_else(|| beside("llvm-spirv".into())))
                    .or_else(|| search("llvm-spirv".as_ref()))
                    .or_else(any)
            })
            .ok_or_else(|| missing(&format!("an llvm-spirv that matches {}", clang.display())))?;
        Ok(Self { clang, llvm_spirv })
    }

    /// Asks clang only when it does not stand in an ordinary installation, as a wrapper script does not.
    pub(super) fn installation(&self) -> Result<Installation> {
        let installation = match Installation::beside(&self.clang) {
            Some(installation) => Some(installation),
            None => {
                let mut command = Command::new(&self.clang);
                command.arg("-print-resource-dir");
                Installation::at(Path::new(OsStr::from_bytes(process::run(&[], command)?.1.trim_ascii())))
            }
        };
        let clang = self.clang.display();
        match installation {
            Some(installation) if installation.version >= *VERSIONS.start() => Ok(installation),
            Some(Installation { version, .. }) => {
                Err(Error::Toolchain(format!("{clang} is version {version}. {ADVICE}")))
            }
            None => Err(Error::Toolchain(format!("{clang} crashed, or is not a clang with OpenCL headers. {ADVICE}"))),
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

fn missing(what: &str) -> Error {
    Error::Toolchain(format!("cannot find {what}. {ADVICE}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pair_among(names: &[&str], clang: Option<&str>) -> Result<[String; 2]> {
        let folder = tempfile::tempdir().unwrap();
        for name in names {
            fs::write(folder.path().join(name), "").unwrap();
        }
        let tools = Tools::find_in(vec![folder.path().into()], clang.map(Path::new), None)?;
        Ok([tools.clang, tools.llvm_spirv].map(|path| path.file_name().unwrap().to_str().unwrap().into()))
    }

    #[test]
    fn versions_are_matched() {
        let names = [
            "clang",
            "clang-14",
            "llvm-spirv-14",
            "clang-16",
            "clang-18",
            "llvm-spirv-18",
            "clang-19",
            "llvm-spirv-19",
        ];
        assert_eq!(pair_among(&names, None).unwrap(), ["clang-18", "llvm-spirv-18"]);
        assert_eq!(pair_among(&names, Some("clang-19")).unwrap(), ["clang-19", "llvm-spirv-19"]);
        assert_eq!(pair_among(&["clang", "llvm-spirv"], None).unwrap(), ["clang", "llvm-spirv"]);
    }

    #[test]
    fn a_missing_tool_says_what_to_install() {
        for names in [&[][..], &["clang-16", "llvm-spirv-15"]] {
            assert!(pair_among(names, None).unwrap_err().to_string().contains("apt install clang-15"));
        }
    }
}
