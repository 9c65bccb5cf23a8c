//! Inlines calls, in time that follows the size of the result however deep they nest.
//!
//! A function with several call sites is *finished* once, its own calls inlined and the whole cleaned up, and then
//! copied to each site. One with a single site is left *open*: it is copied, with all that is open below it, when the
//! nearest function above is finished. So a chain of calls is copied once, and not once for each link.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;

use super::clone::{compacted, expanded};
use super::{Runner, clean_up};
use crate::analysis::CallGraph;
use crate::ir::{Base, Callee, Def, Function, Inlining, Op, Place, Space};
use crate::{Error, Result, limits};

/// A function of this size that calls nothing is inlined at once: that takes little, and tells its caller the most.
const SMALL: usize = 100;
/// Where calls can stay, the most that all the copies of one function may add to a caller.
const GROWTH: usize = 10_000;
/// The same for a function that may reach its caller's private variables, which a call would keep out of registers.
const GROWTH_FOR_REGISTERS: usize = 100_000;
/// The operations after which the first forecast is made. By then most sizes are known, not guessed.
const FIRST_FORECAST: usize = 500_000;

/// What a back end wants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Calls {
    /// Only those of recursive functions are left.
    Inlined,
    /// Those are left whose copies would cost more than they gain.
    Kept,
    /// The same, but only of functions that compute on their operands and the program's data alone.
    KeptOnValues,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    /// Its calls stay. So it is with any function until its turn has come.
    #[default]
    Called,
    Small,
    Open,
    /// With the most that its copies may add to one caller.
    Finished(usize),
}

struct Inliner<'a, 'r> {
    functions: &'a mut PrimaryMap<Callee, Function>,
    undefined: &'a FxHashMap<Callee, Error>,
    runner: &'a Runner<'r>,
    calls: Calls,
    graph: CallGraph,
    states: SecondaryMap<Callee, State>,
    /// The operations that were copied so far.
    spent: usize,
    next_forecast: usize,
}

pub fn run(
    functions: &mut PrimaryMap<Callee, Function>,
    undefined: &FxHashMap<Callee, Error>,
    kernels: &mut [&mut Function],
    calls: Calls,
    runner: &Runner,
) -> Result<()> {
    let graph = CallGraph::new(functions, kernels.iter().map(|kernel| &**kernel))?;
    let states = SecondaryMap::new();
    let mut inliner =
        Inliner { functions, undefined, runner, calls, graph, states, spent: 0, next_forecast: FIRST_FORECAST };
    for turn in 0..inliner.graph.order.len() {
        inliner.prepare(inliner.graph.order[turn])?;
        inliner.forecast(turn + 1, kernels)?;
    }
    for index in 0..kernels.len() {
        *kernels[index] = inliner.finish(kernels[index])?;
        // Folding may yet remove a call. Other kernels are cleaned up later, side by side.
        if kernels[index].callees().next().is_some() {
            clean_up(kernels[index], runner)?;
        }
        inliner.forecast(inliner.graph.order.len(), &kernels[index + 1..])?;
    }
    Ok(())
}

/// An image is the index of a kernel's argument, which a back end must know.
pub fn uses_images(function: &Function) -> bool {
    function.placed_insts().any(|inst| matches!(function.insts[inst].op, Op::Image(_) | Op::ImageFact(_)))
}

/// A device need not keep work-items together across a call.
fn uses_sub_groups(function: &Function) -> bool {
    function.placed_insts().any(|inst| function.concerns_sub_groups(inst))
}

fn computes_on_values(function: &Function) -> bool {
    /// Leaves room for implicit arguments within SPIR-V's 255 parameters.
    const MAX_SCALARS: usize = 128;
    let is_data = |address| matches!(function.def(function.address_root(address)), Def::Address(Base::Data, _));
    function.blocks[Function::ENTRY].params.len().max(function.returns.len()) <= MAX_SCALARS
        && function.bases().all(|base| base == Base::Data)
        && function.placed_insts().map(|inst| &function.insts[inst]).all(|data| match data.op {
            Op::Load(access) => {
                access.place == Place::Memory(Space::Global) && !access.volatile && is_data(data.args[0])
            }
            Op::Input(_) | Op::ImageFact(_) => false,
            op => op.is_pure() || op.is_call(),
        })
}

fn may_reach_callers_variables(function: &Function) -> bool {
    function.placed_insts().map(|inst| &function.insts[inst]).any(|data| {
        matches!(data.op.place(), Some(Place::Memory(Space::Private | Space::Generic)))
            && !matches!(function.def(function.address_root(data.args[0])), Def::Address(..))
    })
}

impl Inliner<'_, '_> {
    fn prepare(&mut self, callee: Callee) -> Result<()> {
        if self.undefined.contains_key(&callee) {
            return Ok(());
        }
        let (functions, is_recursive) = (&*self.functions, self.graph.recursive.contains(callee));
        let asks_to_stay = self.calls != Calls::Inlined && functions[callee].inlining == Some(Inlining::Never);
        let stays_open = self.graph.call_sites[callee] == 1 && !is_recursive && !asks_to_stay;
        let small = |inner| (self.states[inner] == State::Small).then(|| (&functions[inner], false));
        // Its variables are promoted first, so that its calls get the constants that it has for them.
        let mut function = self.cleaned(expanded(&functions[callee], &small))?;
        if !stays_open && function.callees().any(|inner| self.states[inner] != State::Called) {
            let finished = self.finish(&function)?;
            function = self.cleaned(finished)?;
        }
        let must_go = function.inlining == Some(Inlining::Always)
            || match self.calls {
                Calls::Inlined => true,
                Calls::Kept => uses_images(&function) || uses_sub_groups(&function),
                Calls::KeptOnValues => !computes_on_values(&function),
            };
        self.states[callee] = match () {
            () if is_recursive || (asks_to_stay && !must_go) => State::Called,
            () if function.size() <= SMALL && function.callees().next().is_none() => State::Small,
            () if stays_open => State::Open,
            () if must_go => State::Finished(usize::MAX),
            () if may_reach_callers_variables(&function) => State::Finished(GROWTH_FOR_REGISTERS),
            () => State::Finished(GROWTH),
        };
        self.functions[callee] = function;
        Ok(())
    }

    fn cleaned(&self, mut function: Function) -> Result<Function> {
        limits::FUNCTION_VALUES.check(function.size())?;
        self.runner.note_end("inline", &function)?;
        clean_up(&mut function, self.runner)?;
        Ok(compacted(&function))
    }

    fn finish(&mut self, caller: &Function) -> Result<Function> {
        let functions = &*self.functions;
        let (mut added, mut pending) = (FxHashMap::<Callee, usize>::default(), vec![caller]);
        while let Some(function) = pending.pop() {
            for callee in function.callees() {
                *added.entry(callee).or_default() += functions[callee].size();
                pending.extend((self.states[callee] == State::Open).then(|| &functions[callee]));
            }
        }
        added.retain(|&callee, &mut size| match self.states[callee] {
            State::Called => false,
            State::Small | State::Open => true,
            State::Finished(most) => size <= most,
        });
        let size = caller.size() + added.values().sum::<usize>();
        self.spent += size;
        limits::FUNCTION_VALUES.check(size)?;
        limits::PROGRAM_VALUES.check(self.spent)?;
        let expansion = |callee| added.get(&callee).map(|_| (&functions[callee], self.states[callee] == State::Open));
        Ok(expanded(caller, &expansion))
    }

    /// Foresees from the calls that are still to come that a limit will be passed, since getting there can take a
    /// minute. Does nothing until the work has doubled since the last forecast.
    fn forecast(&mut self, turn: usize, kernels: &[&mut Function]) -> Result<()> {
        if self.spent < self.next_forecast || self.calls == Calls::Kept {
            return Ok(());
        }
        self.next_forecast = self.spent * 2;
        let (mut sizes, mut total) = (SecondaryMap::<Callee, usize>::new(), self.spent);
        for (place, &callee) in
            self.graph.order.iter().enumerate().filter(|entry| !self.graph.recursive.contains(*entry.1))
        {
            let may_stay = matches!(self.states[callee], State::Called | State::Finished(..usize::MAX));
            if place < turn && may_stay {
                continue;
            }
            let function = &self.functions[callee];
            let own = if place < turn { function.size() } else { 0 };
            sizes[callee] = own + function.callees().map(|inner| sizes[inner]).sum::<usize>();
            limits::FUNCTION_VALUES.check(sizes[callee])?;
        }
        total += kernels.iter().flat_map(|kernel| kernel.callees()).map(|callee| sizes[callee]).sum::<usize>();
        limits::PROGRAM_VALUES.check(total)
    }
}
