//! Keeping what the application builds, in the form that `pyroclast compile` takes.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Component, Path};
use std::{fs, io};

use pyroclast_compiler::clang::Header;

/// The files of one build.
pub struct Saved<'a> {
    /// `program.cl`, `program.spv` or `program.bin`.
    pub file_name: &'a str,
    pub contents: &'a [u8],
    pub options: &'a [u8],
    pub headers: &'a [Header<'a>],
}

impl Saved<'_> {
    /// Writes them into a folder of their own under `root`, and gives its name, which is the same in every run.
    pub fn write(&self, root: &Path) -> String {
        let mut hasher = DefaultHasher::new();
        (self.contents, self.options).hash(&mut hasher);
        self.headers.iter().for_each(|header| (header.name, header.text).hash(&mut hasher));
        let name = format!("{:012x}", hasher.finish() >> 16);
        if let Err(error) = self.write_into(&root.join(&name)) {
            crate::logger::tell(format_args!("cannot save a program in {}: {error}", root.display()));
        }
        name
    }

    fn write_into(&self, folder: &Path) -> io::Result<()> {
        // Of two headers of one name the first counts, and none may lead out of the folder.
        let headers = self.headers.iter().rev().map(|header| (header.name, header.text));
        for (name, contents) in headers.chain([("options", self.options), (self.file_name, self.contents)]) {
            let mut path = folder.to_owned();
            path.extend(Path::new(name).components().filter(|part| matches!(part, Component::Normal(_))));
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(path, contents)?;
        }
        Ok(())
    }
}
