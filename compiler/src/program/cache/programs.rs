//! Built programs as cache entries: a line of JSON, then the program binary.

use serde::{Deserialize, Serialize};

use super::{Cache, Includes, Key};
use crate::back::Target;
use crate::program::{Built, binary};

#[derive(Serialize, Deserialize)]
struct Preamble {
    log: String,
    includes: Includes,
}

impl Cache {
    pub(crate) fn get_program(&self, key: &Key, target: &Target) -> Option<Built> {
        let entry = self.get(key)?;
        let (preamble, binary) = entry.split_at(entry.iter().position(|&byte| byte == b'\n')? + 1);
        let Preamble { log, includes } = serde_json::from_slice(preamble).ok()?;
        includes.are_unchanged().then_some(())?;
        Some(Built { program: binary::read(binary, target).ok()?, log, from_cache: true })
    }

    pub(crate) fn put_program(&self, key: &Key, built: &Built, includes: Includes, target: &Target) {
        let preamble = binary::to_json(&Preamble { log: built.log.clone(), includes });
        self.put(key, &[preamble, binary::write(&built.program, target)].join(&b'\n'));
    }
}
