//! The pipeline from Kernel SPIR-V to an executable.

use std::path::Path;
use std::sync::Mutex;

use cranelift_entity::PrimaryMap;

use crate::abi::Target;
use crate::abi::descriptor::{Implicit, PrintfCall};
use crate::abi::written_arguments;
use crate::back::Executable;
use crate::back::executable::Kernel;
use crate::back::vulkan::emit;
use crate::back::vulkan::legalise::{
    bind_images, form_sub_groups, lay_out_local, lay_out_payload, lay_out_private, split_global_accesses,
    widen_integers,
};
use crate::back::vulkan::quirks;
use crate::back::vulkan::structurise::structurise;
use crate::back::vulkan::tune::{add_on_multiplier, pair_work_groups};
use crate::front::Unit;
pub use crate::front::spirv::libraries::find_libclc;
use crate::front::spirv::translate::{Linker, TranslatedKernel};
use crate::ir::{DataImage, Function, LocalVariable, SlotData, verify};
use crate::opt::{clean_up, eliminate_loads, make_reducible, resolve_spaces, separate_loops, trim_stores, unroll};
use crate::{Error, Result};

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
        form_sub_groups::run(function, descriptor, target)?;
        if descriptor.uses_sub_groups {
            tidy(function, "forming sub-groups")?;
        }
        make_reducible::run(function, data)?;
        separate_loops::run(function)?;
        unroll::run(function, data)?;
        bind_images::run(function, descriptor);
        resolve_spaces::run(function, &descriptor.arguments);
        trim_stores::run(function);
        tidy(function, "resolving address spaces")?;

        written_arguments::run(function, descriptor, restricted, data);
        eliminate_loads::run(function);
        lay_out_private::run(function, descriptor, target)?;
        lay_out_local::run(function, descriptor, &self.locals, target)?;
        lay_out_payload::locate_program_data(function);
        split_global_accesses::run(function, target);
        widen_integers::run(function);
        quirks::run(function, target);
        tidy(function, "laying out memory")?;
        if target.adds_on_multiplier {
            add_on_multiplier::run(function);
        }

        lay_out_payload::run(function, descriptor, target);
        if descriptor.implicit_arguments.iter().any(|implicit| implicit.value == Implicit::PrintfBuffer) {
            descriptor.printf_calls.clone_from(&self.printf_calls);
        }
        check(function, "laying out the payload")
    }

    /// Comes after all other passes, so that both forms of a kernel read the same payload.
    fn pair(&self, kernel: &mut TranslatedKernel) -> Result<Option<Function>> {
        let wanted = self.target.pairs_work_groups && !kernel.descriptor.uses_sub_groups;
        let Some((mut paired, axis)) = wanted.then(|| pair_work_groups::run(&kernel.function)).flatten() else {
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
