//! Runs the passes of every back end: verifies after each, prints on request, and lets a test pick out a few.

use std::cell::Cell;
use std::fmt::Write;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::ir::verify::{self, Rule};
use crate::ir::{DataImage, Function};
use crate::{Error, Result};

const VERIFIES: bool = cfg!(any(debug_assertions, test));

/// What one compilation asks of all its runners. The default runs every pass and prints nothing.
#[derive(Default)]
pub struct Plan {
    /// Each of these runs once, when the pipeline next comes to it. All other passes are skipped.
    only: Option<Vec<String>>,
    /// How many of `only` have run.
    done: AtomicUsize,
    print_after: Vec<String>,
    printed: Mutex<String>,
}

impl Plan {
    /// `all` stands for every pass.
    pub fn printing_after(passes: &[String]) -> Self {
        Self { print_after: passes.to_vec(), ..Self::default() }
    }

    #[cfg(test)]
    pub fn only(passes: Vec<String>) -> Self {
        Self { only: Some(passes), ..Self::default() }
    }

    /// The first of the chosen passes that has not run.
    pub fn awaited(&self) -> Option<&str> {
        self.only.as_ref()?.get(self.done.load(Ordering::Relaxed)).map(String::as_str)
    }

    pub fn into_printed(self) -> String {
        self.printed.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Runner<'a> {
    /// What passes fold loads from.
    pub data: &'a DataImage,
    plan: &'a Plan,
    rules: Vec<Rule>,
    /// Whether every pass runs: so it is within a pass that was chosen.
    runs_all: Cell<bool>,
    latest: Cell<&'static str>,
}

impl<'a> Runner<'a> {
    pub fn new(plan: &'a Plan, data: &'a DataImage) -> Self {
        let runs_all = Cell::new(plan.only.is_none());
        Self { data, plan, rules: vec![verify::verify], runs_all, latest: Cell::new("translation") }
    }

    /// A pass that is skipped gives the default of its result.
    pub fn run<T: Default>(
        &self,
        name: &'static str,
        function: &mut Function,
        pass: impl FnOnce(&mut Function) -> T,
    ) -> Result<T> {
        self.try_run(name, function, |function| Ok(pass(function)))
    }

    pub fn try_run<T: Default>(
        &self,
        name: &'static str,
        function: &mut Function,
        pass: impl FnOnce(&mut Function) -> Result<T>,
    ) -> Result<T> {
        let Some(outcome) = self.if_chosen(name, || pass(function)).transpose()? else { return Ok(T::default()) };
        self.note_end(name, function).map(|()| outcome)
    }

    /// For passes that a test can pick out together, by this name, or one by one.
    pub fn group(
        &self,
        name: &'static str,
        function: &mut Function,
        passes: impl Fn(&mut Function) -> Result<()>,
    ) -> Result<()> {
        match self.if_chosen(name, || passes(function)) {
            Some(outcome) => outcome.map(|()| self.print(name, function)),
            None => passes(function),
        }
    }

    /// For a pass on several functions, which must give each to [`Self::note_end`].
    pub fn if_chosen<T>(&self, name: &'static str, pass: impl FnOnce() -> T) -> Option<T> {
        if !self.runs_all.get() {
            self.plan.awaited().filter(|&awaited| awaited == name)?;
            self.plan.done.fetch_add(1, Ordering::Relaxed);
        }
        let before = self.runs_all.replace(true);
        let outcome = pass();
        self.runs_all.set(before);
        self.latest.set(name);
        Some(outcome)
    }

    /// Prints and verifies what a pass has left.
    pub fn note_end(&self, name: &str, function: &Function) -> Result<()> {
        self.print(name, function);
        self.rules.iter().try_for_each(|&rule| check(rule, name, function))
    }

    /// Starts a phase: the latest pass has made the rule hold, and all later ones must keep it.
    pub fn require(&mut self, function: &Function, rule: Rule) -> Result<()> {
        // A rule rests on the passes before it, and a test may have skipped those.
        if self.plan.only.is_some() {
            return Ok(());
        }
        self.rules.push(rule);
        check(rule, self.latest.get(), function)
    }

    fn print(&self, name: &str, function: &Function) {
        if self.plan.print_after.iter().any(|wanted| wanted == name || wanted == "all") {
            let mut printed = self.plan.printed.lock().unwrap_or_else(PoisonError::into_inner);
            _ = writeln!(printed, "; after {name}\n{} {function}", if function.is_callee { "fn" } else { "kernel" });
        }
    }
}

fn check(rule: Rule, pass: &str, function: &Function) -> Result<()> {
    let outcome = if VERIFIES { rule(function) } else { Ok(()) };
    outcome.map_err(|reason| Error::Internal(format!("after {pass} in `{}`, {reason}", function.name)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Exit, Op, Place, Space, text};

    fn kernel() -> Function {
        text::parse("kernel \"k\" {\nentry():\nstore.global.4 0:i64, 1:i32\nreturn\n}").unwrap().1.remove(0)
    }

    fn make_generic(function: &mut Function) {
        function.insts.values_mut().for_each(|data| data.op = Op::with_place(data.op, Place::Memory(Space::Generic)));
    }

    #[test]
    fn the_pass_that_breaks_an_invariant_is_named() {
        let (plan, data) = (Plan::default(), DataImage::default());
        let spoil = |function: &mut Function| function.blocks[Function::ENTRY].terminator.exit = Exit::Branch;
        let error = Runner::new(&plan, &data).run("spoil", &mut kernel(), spoil).unwrap_err();
        assert!(error.to_string().contains("after spoil in `k`, the end of block0"), "{error}");
    }

    #[test]
    fn a_rule_binds_the_passes_after_it_alone() {
        let (plan, data, mut function) = (Plan::default(), DataImage::default(), kernel());
        let mut runner = Runner::new(&plan, &data);
        runner.run("early", &mut kernel(), make_generic).unwrap();
        runner.require(&function, verify::no_generic_accesses).unwrap();
        let error = runner.run("late", &mut function, make_generic).unwrap_err();
        assert!(error.to_string().contains("after late in `k`, `store.generic.4` in block0 is a generic"), "{error}");
    }
}
