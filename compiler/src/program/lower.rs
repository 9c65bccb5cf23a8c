//! From Kernel SPIR-V to an executable.

use std::path::Path;
use std::sync::Mutex;

use crate::abi::facts::Facts;
use crate::back::executable::Tailored;
use crate::back::{Executable, Pipeline, Target};
use crate::front::Unit;
pub use crate::front::spirv::libraries::find_libclc;
use crate::front::spirv::translate::{Linked, TranslatedKernel, link};
use crate::ir::Module;
use crate::opt::{Plan, settle_calls};
use crate::stack::{on_large_stack, on_large_stacks};
use crate::{Error, Result};

const MAX_THREADS: usize = 8;

/// Links the units and lowers every kernel. `libclc` overrides the search for the math library.
pub fn lower(units: &[Unit], target: &Target, libclc: Option<&Path>) -> Result<Executable> {
    let linked = on_large_stack(|| link(units, target, libclc))??;
    let (kernels, module) =
        for_each_kernel(linked, target, &Plan::default(), |pipeline, kernel| pipeline.compile(kernel))?;
    Ok(Executable { kernels, data: module.data.finish() })
}

/// Lowers the kernel of this index again, for launches with these facts.
/// All kernels are translated, as their order decides where the program's data lies.
pub fn tailor(
    (units, general): (&[Unit], &Executable),
    target: &Target,
    libclc: Option<&Path>,
    index: usize,
    facts: &Facts,
) -> Result<Tailored> {
    let mut linked = on_large_stack(|| link(units, target, libclc))??;
    linked.kernels = linked.kernels.into_iter().skip(index).take(1).collect();
    let (mut made, module) =
        for_each_kernel(linked, target, &Plan::default(), |pipeline, kernel| pipeline.tailor(kernel, facts))?;
    let is_alike = |made: &Tailored| made.plain.descriptor.name == general.kernels[index].descriptor.name;
    let same = made.pop().filter(is_alike).filter(|_| module.data.finish() == general.data);
    same.ok_or_else(|| Error::Program("the program was built with another math library".into()))
}

/// The IR as text: after each run of the passes that `after` names, and then as it stands before emission.
pub fn print_ir(units: &[Unit], target: &Target, libclc: Option<&Path>, after: &[String]) -> Result<String> {
    let (linked, plan) = (on_large_stack(|| link(units, target, libclc))??, Plan::printing_after(after));
    let (texts, _) = for_each_kernel(linked, target, &plan, |pipeline, mut kernel| pipeline.print(&mut kernel))?;
    Ok(plan.into_printed() + &texts.join("\n"))
}

/// The results in the order of the kernels.
pub(super) fn for_each_kernel<T: Send>(
    Linked { mut module, mut kernels, printf_calls }: Linked,
    target: &Target,
    plan: &Plan,
    each: impl Fn(&Pipeline, TranslatedKernel) -> Result<T> + Sync,
) -> Result<(Vec<T>, Module)> {
    let mut functions: Vec<_> = kernels.iter_mut().map(|kernel| &mut kernel.function).collect();
    on_large_stack(|| settle_calls(&mut module, &mut functions, target.calls(), plan))??;
    let pipeline = Pipeline::new(target, &module, &printf_calls, plan);
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS).min(kernels.len());
    let waiting = Mutex::new(kernels.into_iter().enumerate());
    let next = || waiting.lock().ok()?.next();
    let work = || std::iter::from_fn(next).map(|(index, kernel)| (index, each(&pipeline, kernel))).collect::<Vec<_>>();
    let mut results: Vec<_> = on_large_stacks(vec![work; threads])?.into_iter().flatten().collect();
    results.sort_by_key(|&(index, _)| index);
    Ok((results.into_iter().map(|(_, result)| result).collect::<Result<_>>()?, module))
}
