//! The passes on a whole program, which settle its calls.

use super::inline::{self, Calls, uses_images};
use super::unroll::Short;
use super::{Plan, Runner, dispatch_calls, locate_program_data, optimise, pass_implicits};
use crate::analysis::CallGraph;
use crate::ir::{Function, Module};
use crate::{Error, Result};

/// Afterwards every call is direct, and the functions that are still called are optimised. Those name no image,
/// implicit argument or program data. The kernels are left for their back end to clean up and optimise.
pub fn settle_calls(module: &mut Module, kernels: &mut [&mut Function], calls: Calls, plan: &Plan) -> Result<()> {
    let Module { functions, addressed, undefined, data, .. } = module;
    let runner = &Runner::new(plan, data);
    runner.if_chosen("dispatch_calls", || dispatch_calls::run(functions, addressed, kernels));
    if runner.if_chosen("inline", || inline::run(functions, undefined, kernels, calls, runner)).transpose()?.is_some() {
        kernels.iter().try_for_each(|kernel| runner.note_end("inline", kernel))?;
    }
    let called = CallGraph::new(functions, kernels.iter().map(|kernel| &**kernel))?.order;
    if let Some(error) = called.iter().find_map(|callee| undefined.get(callee)) {
        return Err(error.clone());
    }
    if calls == Calls::Inlined {
        return Ok(());
    }
    for &callee in &called {
        let function = &mut functions[callee];
        if uses_images(function) {
            return Err(Error::Unsupported(format!("an image in the recursive function `{}`", function.name)));
        }
        let runner = &mut Runner::new(plan, data);
        optimise(function, runner, Short::All)?;
        runner.run("locate_program_data", function, locate_program_data::run)?;
    }
    if runner.if_chosen("pass_implicits", || pass_implicits::run(functions, &called, kernels)).is_some() {
        called.iter().try_for_each(|&callee| runner.note_end("pass_implicits", &functions[callee]))?;
    }
    Ok(())
}
