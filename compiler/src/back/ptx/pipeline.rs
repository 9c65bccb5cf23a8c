//! The passes that take a kernel to PTX, in order.

use spirv::Scope;

use super::legalise::{
    add_atomically, avoid_defects, convert_packed, drop_extensions, fix_sizes, forget_arguments, keep_in_step,
    lower_images, lower_matrices, lower_sub_groups, pair_halves, shorten_divisions, split_accesses,
};
use super::statements::Statements;
use super::{PtxTarget, emit, stack};
use crate::Result;
use crate::abi::MathMode;
use crate::abi::descriptor::KernelDescriptor;
use crate::analysis::CallGraph;
use crate::back::common::local_block::LocalBlock;
use crate::back::common::{
    add_on_multiplier, bind_images, keep_small_sums, lay_out_payload, merge_accesses, optimise_accesses,
    pair_work_groups, split_sub_groups, sub_group_size, widen_integers,
};
use crate::back::executable::Kernel;
use crate::front::spirv::translate::{Daring, TranslatedKernel};
use crate::ir::{Callee, Function, Module, Op, Place, Space};
use crate::opt::overlap_rounds::Overlap;
use crate::opt::resolve_spaces::{self, Ambiguous};
use crate::opt::unroll::Short;
use crate::opt::{Plan, Runner, clean_up, eliminate_loads, locate_program_data, optimise, trim_stores};

/// What every driver passes to a kernel directly.
const PARAMETER_BYTES: u32 = 4096;
/// The first architecture whose multiplier is a unit apart from the adder.
const SEPARATE_MULTIPLIER: u32 = 70;

pub struct Pipeline<'a> {
    pub target: &'a PtxTarget,
    pub module: &'a Module,
    pub plan: &'a Plan,
}

/// What goes into a module beside the kernel's own function.
pub struct Rest {
    pub paired: Option<Function>,
    callees: Vec<(Callee, Function)>,
    statements: Statements,
}

impl Pipeline<'_> {
    pub fn compile(&self, mut kernel: TranslatedKernel) -> Result<Kernel> {
        let Rest { paired, callees, statements } = self.run_passes(&mut kernel)?;
        let TranslatedKernel { function, mut descriptor, math, .. } = kernel;
        let functions = || callees.iter().map(|(_, callee)| callee).chain([&function]);
        let local_block = LocalBlock::of(functions().flat_map(Function::bases), &self.module.locals)?;
        descriptor.local_memory_size = local_block.bytes;
        descriptor.operations = functions().flat_map(Function::placed_insts).count() as u32;
        let is_the_programs =
            |op| matches!(op, Op::Assembly(index, _) if (index as usize) < self.module.assemblies.len());
        descriptor.has_assembly = functions().any(|f| f.placed_insts().any(|inst| is_the_programs(f.insts[inst].op)));
        descriptor.may_wait_for_host = descriptor.steering.is_some() && functions().any(sees_the_host);
        descriptor.private_memory_size = stack::private_bytes(&function, &callees)?;
        let context = emit::Context {
            target: self.target,
            descriptor: &descriptor,
            math,
            local_block: &local_block,
            assemblies: &statements.all,
            callees: &callees,
        };
        let emit = |function: &Function| emit::emit(function, &context);
        let (code, paired_code) = (emit(&function)?, paired.as_ref().map(emit).transpose()?);
        Ok(Kernel { descriptor, code, paired_code })
    }

    pub fn run_passes(&self, kernel: &mut TranslatedKernel) -> Result<Rest> {
        let runner = &mut Runner::new(self.plan, &self.module.data);
        let mut statements = Statements::after(&self.module.assemblies);
        sub_group_size(&kernel.descriptor, self.target)?;
        self.optimise(kernel, runner)?;
        let TranslatedKernel { function, descriptor, math, .. } = kernel;
        runner.run("lower_images", function, |f| lower_images::run(f, descriptor, &mut statements))?;
        runner.run("lower_matrices", function, |f| lower_matrices::run(f, &mut statements))?;
        runner.run("locate_local_arguments", function, |f| {
            split_accesses::locate_local_arguments(f, descriptor, &mut statements);
        })?;
        runner.run("locate_program_data", function, locate_program_data::run)?;
        self.legalise(function, *math, &mut statements, runner)?;
        if self.target.architecture >= SEPARATE_MULTIPLIER {
            runner.run("add_on_multiplier", function, add_on_multiplier::run)?;
        }
        let mut paired = pair_work_groups::make_form(function, descriptor, runner)?;
        self.finish(function, true, &mut statements, runner)?;
        runner.run("lay_out_payload", function, |f| lay_out_payload::run(f, descriptor, PARAMETER_BYTES))?;
        if let Some(paired) = &mut paired {
            self.finish(paired, true, &mut statements, runner)?;
            runner.run("lay_out_payload", paired, |f| lay_out_payload::read(f, descriptor))?;
        }
        descriptor.is_recursive =
            CallGraph::new(&self.module.functions, [&*function])?.recursive.keys().next().is_some();
        let callee = |callee| Ok((callee, self.callee(callee, descriptor, *math, &mut statements)?));
        let callees = self.module.reachable_from(function).into_iter().map(callee).collect::<Result<_>>()?;
        Ok(Rest { paired, callees, statements })
    }

    /// Each kernel's module has a copy of its own.
    fn callee(
        &self,
        callee: Callee,
        kernel: &KernelDescriptor,
        math: MathMode,
        statements: &mut Statements,
    ) -> Result<Function> {
        let (mut function, runner) =
            (self.module.functions[callee].clone(), &Runner::new(self.plan, &self.module.data));
        runner.run("split_sub_groups", &mut function, |f| split_sub_groups::run(f, kernel, self.target))?;
        fix_sizes(&mut function, kernel, runner)?;
        runner.run("resolve_spaces", &mut function, |f| {
            resolve_spaces::run(f, &Default::default(), Ambiguous::LeftGeneric)
        })?;
        runner.run("trim_stores", &mut function, trim_stores::run)?;
        runner.run("eliminate_loads", &mut function, eliminate_loads::run)?;
        runner.run("lower_matrices", &mut function, |f| lower_matrices::run(f, statements))?;
        self.legalise(&mut function, math, statements, runner)?;
        self.finish(&mut function, false, statements, runner).map(|()| function)
    }

    fn optimise(&self, kernel: &mut TranslatedKernel, runner: &mut Runner) -> Result<()> {
        let TranslatedKernel { function, descriptor, daring, .. } = kernel;
        clean_up(function, runner)?;
        runner.run("split_sub_groups", function, |f| split_sub_groups::run(f, descriptor, self.target))?;
        fix_sizes(function, descriptor, runner)?;
        optimise(function, runner, if *daring == Daring::Unrolling { Short::Longer } else { Short::All })?;
        runner.run("bind_images", function, |f| bind_images::run(f, descriptor))?;
        let arguments = descriptor.pointer_arguments();
        runner.run("resolve_spaces", function, |f| resolve_spaces::run(f, &arguments, Ambiguous::LeftGeneric))?;
        optimise_accesses(kernel, self.target, Some(Overlap::Surest), runner)
    }

    fn legalise(
        &self,
        function: &mut Function,
        math: MathMode,
        statements: &mut Statements,
        runner: &Runner,
    ) -> Result<()> {
        runner.try_run("add_atomically", function, |f| add_atomically::run(f, self.target))?;
        if !math.flush_denormals {
            runner.run("keep_small_sums", function, keep_small_sums::run)?;
        }
        let pairs_halves = self.target.architecture >= emit::HALF_ARITHMETIC
            && runner.run("pair_halves", function, |f| pair_halves::run(f, statements))?;
        runner.run("raise_alignments", function, |f| {
            merge_accesses::raise_alignments(f, Space::Local, &[], &self.module.locals)
        })?;
        runner.run("split_accesses", function, split_accesses::run)?;
        if pairs_halves {
            clean_up(function, runner)?;
        }
        runner.run("widen_integers", function, widen_integers::run)?;
        clean_up(function, runner)?;
        if runner.run("convert_packed", function, |f| convert_packed::run(f, statements))? {
            clean_up(function, runner)?;
        }
        runner.run("drop_extensions", function, drop_extensions::run)
    }

    /// No pass may change where lanes part and meet after this, as their masks follow that.
    fn finish(
        &self,
        function: &mut Function,
        is_kernel: bool,
        statements: &mut Statements,
        runner: &Runner,
    ) -> Result<()> {
        if is_kernel && self.target.architecture >= keep_in_step::INDEPENDENT_LANES {
            runner.try_run("keep_in_step", function, keep_in_step::run)?;
        }
        runner.run("shorten_divisions", function, shorten_divisions::run)?;
        runner.run("avoid_defects", function, |f| avoid_defects::run(f, statements, self.target))?;
        runner
            .try_run("lower_sub_groups", function, |f| lower_sub_groups::run(f, is_kernel, statements, self.target))?;
        runner.run("forget_arguments", function, forget_arguments::run)?;
        runner.try_run("keep_loops_apart", function, |f| avoid_defects::keep_loops_apart(f, statements))
    }
}

fn fix_sizes(function: &mut Function, descriptor: &KernelDescriptor, runner: &Runner) -> Result<()> {
    if runner.run("fix_sizes", function, |f| fix_sizes::run(f, descriptor))? {
        clean_up(function, runner)?;
    }
    Ok(())
}

fn sees_the_host(function: &Function) -> bool {
    let is_shared = |place| matches!(place, Place::Memory(Space::Global | Space::Generic));
    function.placed_insts().map(|inst| &function.insts[inst]).any(|data| match data.op {
        Op::Load(access) => access.volatile && is_shared(access.place),
        Op::Atomic(_, place) => {
            is_shared(place) && function.bits(data.args[1]).is_none_or(|scope| scope == Scope::CrossDevice as u64)
        }
        _ => false,
    })
}
