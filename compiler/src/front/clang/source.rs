//! The text that clang reads: the source and its embedded headers.

use std::path::{self, PathBuf};
use std::{fs, io};

use serde_json::json;
use tempfile::TempDir;

use crate::front::options::{Macro, Options};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    /// What the log and `__FILE__` call it.
    pub name: &'a str,
    pub text: &'a [u8],
    pub headers: &'a [Header<'a>],
}

/// A header of `clCompileProgram`. It hides a file of the same name, and any later header of that name.
#[derive(Clone, Copy, Debug)]
pub struct Header<'a> {
    pub name: &'a str,
    pub text: &'a [u8],
}

impl<'a> Source<'a> {
    /// A source that came from no file and has no embedded headers.
    pub fn new(text: &'a [u8]) -> Self {
        Self { name: "<source>", text, headers: &[] }
    }

    pub(super) fn with_prelude(&self, prelude: &[u8]) -> Vec<u8> {
        let line = format!("#line 1 {}\n", json!(self.name));
        [prelude, line.as_bytes(), &clean(self.text)].concat()
    }

    /// All that the application gave as text, rather than in files.
    pub(crate) fn texts(&self, options: &'a Options) -> impl Iterator<Item = &'a [u8]> {
        self.headers.iter().map(|header| header.text).chain([self.text]).chain(options.macros.iter().map(Macro::text))
    }
}

/// Drops closing NULs, and byte-order marks, which stand mid-text when a program is made of several files.
fn clean(text: &[u8]) -> Vec<u8> {
    let end = text.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    let lines = text[..end].split_inclusive(|&byte| byte == b'\n');
    lines.map(|line| line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line)).collect::<Vec<_>>().concat()
}

/// Embedded headers as a virtual file system of clang's, laid over the working directory. Their names never become
/// real paths, so one such as `../x.h` writes nothing outside the temporary folder.
pub(super) struct Overlay(TempDir);

impl Overlay {
    pub fn write(headers: &[Header]) -> io::Result<Option<Self>> {
        if headers.is_empty() {
            return Ok(None);
        }
        let overlay = Self(TempDir::with_prefix("pyroclast-")?);
        let mut roots = Vec::new();
        for (index, header) in headers.iter().enumerate() {
            let path = overlay.0.path().join(index.to_string());
            fs::write(&path, clean(header.text))?;
            // clang resolves `..` only in absolute names.
            let name = if header.name.contains("..") { path::absolute(header.name)? } else { header.name.into() };
            let name = name.to_string_lossy();
            roots.push(json!({ "type": "file", "name": name, "external-contents": path.to_string_lossy() }));
        }
        let description = json!({ "version": 0, "use-external-names": false, "roots": roots });
        fs::write(overlay.description(), description.to_string())?;
        Ok(Some(overlay))
    }

    pub fn description(&self) -> PathBuf {
        self.0.path().join("overlay.json")
    }
}
