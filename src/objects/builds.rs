//! What the user is shown of a program's build.

use pyroclast_compiler::binary;
use pyroclast_compiler::program::{BuildError, Built};
use serde_json::json;

use super::device::Device;
use super::program::{Origin, Step};
use crate::os::clock;
use crate::settings;
use crate::trace::programs::Saved;
use crate::trace::{self, Compilation};

/// Runs `make`. The program is saved first, since that may never return.
pub fn observed(
    origin: &Origin,
    step: Step,
    device: &Device,
    options: &[u8],
    make: impl FnOnce() -> Result<Built, BuildError>,
) -> Result<Built, BuildError> {
    let headers = if let Step::Compile { headers } = step { headers } else { &[] };
    let save = |file_name, contents: &[u8]| {
        Some(Saved { file_name, contents, options, headers }.write(settings().save_programs.as_ref()?))
    };
    let mut saved_as = match origin {
        Origin::Source(text) => save("program.cl", text),
        Origin::Il { bytes, .. } => save("program.spv", bytes),
        _ => None,
    };
    let started = clock::now();
    let made = trace::if_slow("a program for", device.name(), make);
    let program = made.as_ref().ok().map(|built| &built.program);
    if let (Some(program), None, Some(_)) = (program, &saved_as, &settings().save_programs) {
        saved_as = save("program.bin", &binary::write(program, &device.target));
    }
    if trace::is_on() {
        let kernels = program.and_then(|program| program.executable.as_ref()).into_iter().flat_map(|it| &it.kernels);
        let kernels: Vec<_> = kernels.map(|kernel| kernel.descriptor.name.as_str()).collect();
        let name = match kernels[..] {
            _ if made.is_err() => "failed".into(),
            [] => "no kernel".into(),
            [only] => only.into(),
            [first, ..] => format!("{first} and {} more", kernels.len() - 1),
        };
        let details =
            json!({ "kernels": kernels.join(" "), "options": String::from_utf8_lossy(options), "saved_as": saved_as });
        trace::compiled(Compilation::Build, &name, started, made.as_ref().is_ok_and(|built| built.from_cache), details);
    }
    made
}
