//! The pipeline from Kernel SPIR-V to an executable.

use std::path::Path;
use std::sync::Mutex;

use cranelift_entity::PrimaryMap;

use crate::data_image::DataImage;
use crate::descriptor::{Implicit, PrintfCall};
use crate::executable::Kernel;
use crate::ir::{Function, LocalVariable, SlotData, verify};
pub use crate::libraries::find_libclc;
use crate::passes::{self, clean_up};
use crate::structurise::structurise;
use crate::translate::{Linker, TranslatedKernel};
use crate::{Error, Executable, Result, Target, Unit, emit};

/// Translation recurses as deeply as the limits allow, whatever stack the application's thread has.
const STACK_BYTES: usize = 64 << 20;
const MAX_THREADS: usize = 8;

/// What the kernels of a program share.
struct Program<'a> {
    target: &'a Target,
    data: DataImage,
    locals: PrimaryMap<LocalVariable, SlotData>,
    printf_calls: Vec<PrintfCall>,
}

/// Links the units and lowers every kernel. `libclc` overrides the search for the math library.
pub fn lower(units: &[Unit], target: &Target, libclc: Option<&Path>) -> Result<Executable> {
    let (program, kernels) = translate(units, target, libclc)?;
    let kernels = for_each_kernel(kernels, |mut kernel| {
        program.run_passes(&mut kernel)?;
        let paired = program.pair(&mut kernel)?;
        let TranslatedKernel { function, descriptor, math, .. } = kernel;
        let emit = |function: &Function| emit::emit(function, &structurise(function)?, &descriptor, math, target);
        let (spirv, paired_spirv) = (emit(&function)?, paired.as_ref().map(emit).transpose()?);
        Ok(Kernel { descriptor, spirv, paired_spirv })
    })?;
    Ok(Executable { kernels, data: program.data.finish() })
}

/// The IR of every kernel as it stands before emission, as text.
pub fn print_ir(units: &[Unit], target: &Target, libclc: Option<&Path>) -> Result<String> {
    let (program, kernels) = translate(units, target, libclc)?;
    let texts = for_each_kernel(kernels, |mut kernel| {
        program.run_passes(&mut kernel)?;
        let paired = program.pair(&mut kernel)?.map(|function| format!("in pairs\n{function}"));
        Ok(format!("kernel {}\n{}{}", kernel.descriptor.name, kernel.function, paired.unwrap_or_default()))
    })?;
    Ok(texts.join("\n"))
}

fn translate<'a>(
    units: &[Unit],
    target: &'a Target,
    libclc: Option<&Path>,
) -> Result<(Program<'a>, Vec<TranslatedKernel>)> {
    let mut results = on_threads(1, || {
        let mut linker = Linker::new(units, target, libclc)?;
        linker.place_global_variables()?;
        let kernels = linker.kernels()?;
        Ok((Program { target, data: linker.data, locals: linker.locals, printf_calls: linker.printf_calls }, kernels))
    })?;
    Ok(results.remove(0))
}

impl Program<'_> {
    fn run_passes(&self, kernel: &mut TranslatedKernel) -> Result<()> {
        let TranslatedKernel { function, descriptor, restricted, .. } = kernel;
        let (target, data) = (self.target, &self.data);
        let tidy = |function: &mut Function, after: &str| {
            check(function, after)?;
            clean_up(function, data);
            check(function, "a clean-up")
        };
        tidy(function, "translation")?;
        passes::form_sub_groups::run(function, descriptor, target)?;
        if descriptor.uses_sub_groups {
            tidy(function, "forming sub-groups")?;
        }
        passes::make_reducible::run(function, data)?;
        passes::separate_loops::run(function)?;
        passes::unroll::run(function, data)?;
        passes::bind_images::run(function, descriptor);
        passes::resolve_spaces::run(function, &descriptor.arguments);
        passes::trim_stores::run(function);
        tidy(function, "resolving address spaces")?;

        passes::find_written_arguments::run(function, descriptor, restricted, data);
        passes::reuse_loads::run(function);
        passes::lay_out_private::run(function, descriptor, target)?;
        passes::lay_out_local::run(function, descriptor, &self.locals, target)?;
        passes::lay_out_payload::locate_program_data(function);
        passes::split_global_accesses::run(function, target);
        passes::widen_integers::run(function);
        passes::work_around_quirks::run(function, target);
        tidy(function, "laying out memory")?;
        if target.adds_on_multiplier {
            passes::add_on_multiplier::run(function);
        }

        passes::lay_out_payload::run(function, descriptor, target);
        if descriptor.implicit_arguments.iter().any(|implicit| implicit.value == Implicit::PrintfBuffer) {
            descriptor.printf_calls.clone_from(&self.printf_calls);
        }
        check(function, "laying out the payload")
    }

    /// Comes after all other passes, so that both forms of a kernel read the same payload.
    fn pair(&self, kernel: &mut TranslatedKernel) -> Result<Option<Function>> {
        let wanted = self.target.pairs_work_groups && !kernel.descriptor.uses_sub_groups;
        let Some((mut paired, axis)) = wanted.then(|| passes::pair_work_groups::run(&kernel.function)).flatten() else {
            return Ok(None);
        };
        kernel.descriptor.paired_axis = Some(axis);
        clean_up(&mut paired, &self.data);
        check(&paired, "pairing work-groups").map(|()| Some(paired))
    }
}

fn check(function: &Function, after: &str) -> Result<()> {
    if cfg!(debug_assertions) {
        verify::verify(function).map_err(|reason| Error::Internal(format!("after {after}, {reason}")))?;
    }
    Ok(())
}

/// The results in the order of the kernels.
fn for_each_kernel<T: Send>(
    kernels: Vec<TranslatedKernel>,
    each: impl Fn(TranslatedKernel) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS).min(kernels.len());
    let waiting = Mutex::new(kernels.into_iter().enumerate());
    let batches = on_threads(threads, || {
        let next = || waiting.lock().ok()?.next();
        Ok(std::iter::from_fn(next).map(|(index, kernel)| (index, each(kernel))).collect::<Vec<_>>())
    })?;
    let mut results: Vec<_> = batches.into_iter().flatten().collect();
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

fn on_threads<T: Send>(count: usize, work: impl Fn() -> Result<T> + Sync) -> Result<Vec<T>> {
    std::thread::scope(|scope| {
        let spawn = |_| {
            std::thread::Builder::new()
                .name("pyroclast-lower".into())
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, &work)
        };
        let threads: Vec<_> = (0..count).map(spawn).collect();
        let results: Vec<Result<T>> = (threads.into_iter())
            .map(|thread| {
                let thread = thread.map_err(|error| Error::Toolchain(format!("cannot start a thread: {error}")))?;
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
            .collect();
        results.into_iter().collect()
    })
}
