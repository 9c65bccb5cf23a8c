//! Makes a kernel check its own accesses and barriers, before any back end sees it. docs/checking.md has the design.

mod accesses;
mod barriers;
mod bounds;
mod lookup;
mod report;
mod variance;

use report::Report;

use crate::Result;
use crate::abi::Machine;
use crate::front::spirv::translate::TranslatedKernel;
use crate::ir::{Module, Op};
use crate::opt::unroll::Short;
use crate::opt::{Plan, Runner, clean_up, trim_stores, unroll_loops};

/// Does nothing unless the module was translated for it.
pub fn add(kernel: &mut TranslatedKernel, module: &Module, machine: &Machine, plan: &Plan) -> Result<()> {
    let TranslatedKernel { function, descriptor, .. } = kernel;
    let Some(map) = &module.source_map else { return Ok(()) };
    // The runtime gives an initialiser no bounds.
    if descriptor.is_initialiser {
        return Ok(());
    }
    // Checks would keep variables out of registers, and a store from the load that it is trimmed by.
    let runner = &mut Runner::new(plan, &module.data);
    clean_up(function, runner)?;
    unroll_loops(function, runner, Short::All)?;
    runner.run("trim_stores", function, trim_stores::run)?;
    clean_up(function, runner)?;

    let (runner, mut report) = (&Runner::new(plan, &module.data), Report::new(function, map));
    let barriers_may_differ = barriers::may_differ(function, module);
    let scene = bounds::Scene { module, map, descriptor, machine };
    runner.try_run("check_accesses", function, |function| accesses::run(function, scene, &mut report))?;
    if barriers_may_differ {
        runner.run("check_barriers", function, |function| barriers::run(function, &mut report))?;
    }
    runner.run("report_faults", function, |function| report.complete(function))?;
    // Blocks get their bounds from the launch that they descend from.
    let concerns_queues = |op| matches!(op, Op::Implicit(value) if value.concerns_queues());
    let enqueues = function.placed_insts().any(|inst| concerns_queues(function.insts[inst].op));
    descriptor.checks = Some(report.checks).filter(|checks| enqueues || !checks.points.is_empty());
    Ok(())
}
