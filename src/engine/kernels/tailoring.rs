//! Kernels that are compiled again for what their launches have in common: sizes, integer arguments, and buffers that are
//! aligned and do not overlap.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use pyroclast_compiler::executable::{self, Kernel};
use pyroclast_compiler::facts::Facts;
use pyroclast_compiler::lower;

use super::contest::{Contest, Entrant, FIRST, Trial, Turn};
use super::demand::{Demand, MAX_TAILORED};
use super::dispatch::Pattern;
use super::facts::MAGNITUDE_BASE;
use super::variants::Variants;
use super::{Code, Dispatches, Reuse};
use crate::cl::CL_OUT_OF_RESOURCES;
use crate::{Result, error, settings};

/// A challenger that spills more than the first form by over this much is not tried.
const MAX_SPILLED_BYTES: u32 = 64;

/// One form of a tailored kernel.
pub(super) struct Cut {
    pub kernel: Kernel,
    pub variants: Variants,
}

pub(super) struct Tailored {
    facts: Facts,
    /// The plain one first. Those with other numbers of registers are numbered on from these.
    cuts: Vec<Cut>,
    with_other_registers: OnceLock<Vec<Cut>>,
    contest: Arc<Contest>,
    /// Whether the first has the pipelines for the launch that asked for it.
    is_ready: AtomicBool,
}

impl Cut {
    fn new(kernel: Kernel) -> Self {
        Cut { kernel, variants: Variants::default() }
    }
}

impl Tailored {
    pub fn cut(&self, number: usize) -> Option<&Cut> {
        self.cuts.get(number).or_else(|| self.with_other_registers.get()?.get(number - self.cuts.len()))
    }
}

/// That of one kernel.
#[derive(Default)]
pub(super) struct Tailoring {
    /// Filled in order, and never emptied, so that a launch finds one without a lock.
    pub made: [OnceLock<Box<Tailored>>; MAX_TAILORED],
    demand: Mutex<Demand>,
}

/// How a launch is to run.
pub(crate) struct Fitting {
    pub code: Code,
    pub trial: Option<Arc<Trial>>,
    /// For [`Code::follow_up`], once the launch's dispatches are known.
    pub order: Option<Order>,
}

pub(crate) enum Order {
    Tailor(usize, Box<Facts>),
    Challengers(usize),
}

impl Code {
    /// The form of this general kernel that suits a launch with these facts.
    pub(crate) fn fit(&self, note_facts: impl FnOnce(&mut Facts), items: u64, reuse: Reuse) -> Result<Fitting> {
        let plainly = |code, order| Fitting { code, trial: None, order };
        let kernel = self.descriptor();
        if self.module.units.is_none() || !self.is_small() || kernel.enqueues() || kernel.checks.is_some() {
            return Ok(plainly(self.clone(), None));
        }
        let (tailoring, mut facts, profile) = (self.tailoring(), Facts::default(), self.module.engine.profile);
        note_facts(&mut facts);
        let mut made = tailoring.made.iter().map_while(OnceLock::get).enumerate();
        if let Some((place, Tailored { contest, .. })) =
            made.find(|(_, it)| it.facts.hold_in(&facts) && it.is_ready.load(Acquire)).map(|(place, it)| (place, &**it))
        {
            // A software device would have to stop for each challenger's compilation.
            let Turn { entrant, trial, calls_for_challengers } =
                contest.next_turn(reuse == Reuse::Once && profile.compiles_ahead);
            let order = calls_for_challengers.then_some(Order::Challengers(place));
            return Ok(Fitting { code: self.as_entrant(place, entrant), trial, order });
        }
        let due = tailoring.demand.lock().note(kernel, &facts, items, profile);
        Ok(match due {
            Some((place, common)) if profile.refines_at_once => {
                let first = self.tailor(place, &common)?;
                self.offer(place);
                plainly(first, None)
            }
            due => plainly(self.clone(), due.map(|(place, common)| Order::Tailor(place, Box::new(common)))),
        })
    }

    fn as_entrant(&self, place: usize, entrant: Entrant) -> Code {
        Code { tailored: entrant.map(|number| (place, number)), ..self.clone() }
    }

    fn tailored(&self, place: usize) -> &Tailored {
        self.tailoring().made[place].get().expect("it was made before it was named")
    }

    pub(super) fn least_items(&self) -> u64 {
        let magnitude = self.tailored.and_then(|(place, _)| self.tailored(place).facts.magnitude);
        MAGNITUDE_BASE.pow(magnitude.unwrap_or(0))
    }

    /// Compiles in the background, for launches like the one given.
    pub(crate) fn follow_up(&self, order: Order, like: &Dispatches) {
        let like = like.pattern();
        match order {
            Order::Tailor(place, facts) => self.in_background(move |code| {
                like.prepare(code.tailor(place, &facts)?)?;
                code.offer(place);
                Ok(())
            }),
            Order::Challengers(place) => self.in_background(move |code| code.call_challengers(place, &like)),
        }
    }

    fn call_challengers(&self, place: usize, like: &Pattern) -> Result<()> {
        let (tailored, target) = (self.tailored(place), self.module.engine.target);
        let first = like.prepare(self.as_entrant(place, FIRST))?;
        let (plain, daring) = (&tailored.cuts[0].kernel, tailored.cuts.get(1).map(|cut| &cut.kernel));
        let others = first.registers.map(|registers| target.with_other_registers(plain, daring, registers));
        let others = tailored.with_other_registers.get_or_init(|| others.into_iter().flatten().map(Cut::new).collect());
        for entrant in (1..tailored.cuts.len() + others.len()).map(Some).chain([None]) {
            let like = like.clone();
            self.in_background(move |code| {
                let (report, tailored) = (like.prepare(code.as_entrant(place, entrant))?, code.tailored(place));
                let is_the_first_again = entrant >= Some(tailored.cuts.len()) && report.registers == first.registers;
                if !is_the_first_again
                    && report.private_bytes <= first.private_bytes.map(|bytes| bytes + MAX_SPILLED_BYTES)
                {
                    log::debug!("form {entrant:?} of {} has {report:?}", code.descriptor().name);
                    tailored.contest.enter(entrant);
                }
                Ok(())
            });
        }
        Ok(())
    }

    /// Gives the first form.
    fn tailor(&self, place: usize, facts: &Facts) -> Result<Code> {
        let (module, name) = (&self.module, &self.descriptor().name);
        let program = (module.units.as_deref().unwrap_or_default(), &*module.executable);
        let made =
            lower::tailor(program, module.engine.target, settings().compiler.libclc.as_deref(), self.index, facts);
        let executable::Tailored { facts, plain, others, has_daring } =
            made.map_err(|cause| error!(CL_OUT_OF_RESOURCES, "{name} cannot be tailored: {cause}"))?;
        log::debug!("tailored {name} to {facts:?}");
        let mut cuts: Vec<Cut> = [plain].into_iter().chain(others).map(Cut::new).collect();
        if module.engine.profile.refines_at_once && has_daring {
            cuts.swap(0, 1);
        }
        let (with_other_registers, contest, is_ready) = Default::default();
        self.tailoring().made[place]
            .get_or_init(|| Box::new(Tailored { facts, cuts, with_other_registers, contest, is_ready }));
        Ok(self.as_entrant(place, FIRST))
    }

    /// Lets launches find it.
    fn offer(&self, place: usize) {
        self.tailored(place).is_ready.store(true, Release);
        self.tailoring().demand.lock().resume();
    }
}
