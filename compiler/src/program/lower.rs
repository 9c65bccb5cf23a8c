//! From Kernel SPIR-V to an executable.

use std::path::Path;
use std::sync::Mutex;

use crate::Result;
use crate::back::{Executable, Pipeline, Target};
use crate::front::Unit;
pub use crate::front::spirv::libraries::find_libclc;
use crate::front::spirv::translate::{Linker, TranslatedKernel};
use crate::ir::DataImage;
use crate::stack::{on_large_stack, on_large_stacks};

const MAX_THREADS: usize = 8;

/// Links the units and lowers every kernel. `libclc` overrides the search for the math library.
pub fn lower(units: &[Unit], target: &Target, libclc: Option<&Path>) -> Result<Executable> {
    let (kernels, data) = for_each_kernel(units, target, libclc, |pipeline, kernel| pipeline.compile(kernel))?;
    Ok(Executable { kernels, data: data.finish() })
}

/// The IR of every kernel as it stands before emission, as text.
pub fn print_ir(units: &[Unit], target: &Target, libclc: Option<&Path>) -> Result<String> {
    Ok(for_each_kernel(units, target, libclc, |pipeline, kernel| pipeline.print(kernel))?.0.join("\n"))
}

/// The results in the order of the kernels.
fn for_each_kernel<T: Send>(
    units: &[Unit],
    target: &Target,
    libclc: Option<&Path>,
    each: impl Fn(&Pipeline, TranslatedKernel) -> Result<T> + Sync,
) -> Result<(Vec<T>, DataImage)> {
    let (kernels, data, locals, printf_calls) = on_large_stack(|| -> Result<_> {
        let mut linker = Linker::new(units, target, libclc)?;
        linker.place_global_variables()?;
        Ok((linker.kernels()?, linker.data, linker.locals, linker.printf_calls))
    })??;
    let pipeline = Pipeline::new(target, &data, &locals, &printf_calls);
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS).min(kernels.len());
    let waiting = Mutex::new(kernels.into_iter().enumerate());
    let next = || waiting.lock().ok()?.next();
    let work = || std::iter::from_fn(next).map(|(index, kernel)| (index, each(&pipeline, kernel))).collect::<Vec<_>>();
    let mut results: Vec<_> = on_large_stacks(vec![work; threads])?.into_iter().flatten().collect();
    results.sort_by_key(|&(index, _)| index);
    Ok((results.into_iter().map(|(_, result)| result).collect::<Result<_>>()?, data))
}
