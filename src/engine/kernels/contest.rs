//! Finding the fastest of a tailored kernel's forms, by timing the launches that the application makes anyway.
//!
//! Each challenger takes turns with the first form, so that neither the GPU's clock nor the data favours one.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::Result;
use crate::engine::{Completion, Times};

/// The time of a shorter launch is mostly that of starting it.
const LEAST_NANOSECONDS: u64 = 15_000;
/// Longer ones vary so little that fewer turns do.
const STEADY_NANOSECONDS: u64 = 500_000;
/// The launches that tell how long the kernel runs. The first may include its loading.
const FIRST_TURNS: usize = 3;
/// Whether each turn of a duel is the challenger's. No short period of the application's fits this order.
const TURNS: [bool; 12] = [true, false, false, true, false, true, true, false, false, false, true, true];
const STEADY_TURNS: usize = 4;
/// A challenger must take less than this share of the time.
const MARGIN: f64 = 0.99;

/// `None` is the general kernel, and the others are numbered from the first form on.
pub(super) type Entrant = Option<usize>;
pub(super) const FIRST: Entrant = Some(0);

#[derive(Default)]
pub(super) struct Contest(Mutex<State>);

#[derive(Default)]
struct State {
    first_turns: usize,
    first_times: Vec<u64>,
    has_called: bool,
    duels: Vec<Duel>,
    /// With its share of the first form's time.
    leader: Option<(Entrant, f64)>,
}

struct Duel {
    challenger: Entrant,
    turns_left: usize,
    times_left: usize,
    /// The first form's and the challenger's.
    times: [Vec<u64>; 2],
}

/// A launch that is timed.
pub(crate) struct Trial {
    contest: Arc<Contest>,
    /// Its duel, and whether it is the challenger's turn.
    turn: Option<(usize, bool)>,
}

/// How a launch takes part.
pub(super) struct Turn {
    pub entrant: Entrant,
    /// Present if it is to be timed.
    pub trial: Option<Arc<Trial>>,
    /// True once, when the kernel has turned out to run long enough.
    pub calls_for_challengers: bool,
}

impl State {
    fn duration(&self) -> Option<u64> {
        self.first_times.iter().copied().min().filter(|_| self.first_times.len() >= FIRST_TURNS)
    }

    /// Who runs the next launch, if that is to be timed, and as which [`Trial::turn`].
    fn next_trial(&mut self) -> Option<(Entrant, Option<(usize, bool)>)> {
        if self.first_turns < FIRST_TURNS {
            self.first_turns += 1;
            return Some((FIRST, None));
        }
        let (index, duel) = self.duels.iter_mut().enumerate().find(|(_, duel)| duel.turns_left > 0)?;
        duel.turns_left -= 1;
        let is_challengers = TURNS[duel.turns_left];
        Some((if is_challengers { duel.challenger } else { FIRST }, Some((index, is_challengers))))
    }
}

impl Contest {
    pub fn next_turn(self: &Arc<Self>, can_be_timed: bool) -> Turn {
        let mut state = self.0.lock();
        let calls_for_challengers = !state.has_called && state.duration() >= Some(LEAST_NANOSECONDS);
        state.has_called |= calls_for_challengers;
        let (entrant, trial) = match can_be_timed.then(|| state.next_trial()).flatten() {
            Some((entrant, turn)) => (entrant, Some(Arc::new(Trial { contest: self.clone(), turn }))),
            None => (state.leader.map_or(FIRST, |(entrant, _)| entrant), None),
        };
        Turn { entrant, trial, calls_for_challengers }
    }

    /// The challenger's pipelines must be ready.
    pub fn enter(&self, challenger: Entrant) {
        let mut state = self.0.lock();
        let turns = if state.duration() >= Some(STEADY_NANOSECONDS) { STEADY_TURNS } else { TURNS.len() };
        state.duels.push(Duel { challenger, turns_left: turns, times_left: turns, times: Default::default() });
    }
}

impl Duel {
    /// The challenger's share of the time, by the measure that favours it least: the shortest or the middle launch.
    fn share(&mut self) -> f64 {
        self.times.iter_mut().for_each(|times| times.sort_unstable());
        let [first, challenger] = &self.times;
        let share_at = |index: usize| challenger[index] as f64 / first[index].max(1) as f64;
        share_at(0).max(share_at((first.len().min(challenger.len()) - 1) / 2))
    }
}

impl Completion for Trial {
    fn complete(&self, outcome: Result<Times>) {
        let Ok(Times { started, ended, .. }) = outcome else { return };
        let (state, time) = (&mut *self.contest.0.lock(), ended.saturating_sub(started));
        let Some((index, is_challengers)) = self.turn else { return state.first_times.push(time) };
        let duel = &mut state.duels[index];
        if duel.times_left == 0 {
            return;
        }
        duel.times[usize::from(is_challengers)].push(time);
        duel.times_left -= 1;
        if duel.times_left == 0 && duel.times.iter().all(|times| !times.is_empty()) {
            let share = duel.share();
            log::debug!("form {:?} takes {share:.3} of the first one's {} ns", duel.challenger, duel.times[0][0]);
            if share < state.leader.map_or(MARGIN, |(_, best)| best) {
                state.leader = Some((duel.challenger, share));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `time` is given the entrant and the launch's number.
    fn winner(challengers: &[Entrant], time: impl Fn(Entrant, u64) -> u64) -> Entrant {
        let (contest, mut calls) = (Arc::new(Contest::default()), 0);
        for launch in 0..1000 {
            let Turn { entrant, trial, calls_for_challengers } = contest.next_turn(true);
            if calls_for_challengers {
                calls += 1;
                challengers.iter().for_each(|&challenger| contest.enter(challenger));
            }
            trial.inspect(|trial| trial.complete(Ok(Times { ended: time(entrant, launch), ..Times::default() })));
        }
        let Turn { entrant, trial, .. } = contest.next_turn(true);
        assert!(calls <= 1 && trial.is_none());
        entrant
    }

    #[test]
    fn the_fastest_form_wins_at_any_length() {
        for unit in [1_000, 100_000] {
            let time = |entrant: Entrant, _| unit * entrant.map_or(90, |number| [100, 120, 80, 95][number]);
            assert_eq!(winner(&[Some(1), None, Some(2), Some(3)], time), Some(2));
            assert_eq!(winner(&[Some(1), None], time), None);
            assert_eq!(winner(&[Some(1)], time), FIRST);
        }
    }

    #[test]
    fn a_short_kernel_gets_no_challengers() {
        assert_eq!(winner(&[Some(1)], |entrant, _| if entrant == FIRST { 5_000 } else { 1_000 }), FIRST);
    }

    #[test]
    fn a_slower_form_does_not_win_by_the_rhythm_of_the_data() {
        for (period, phase) in (2..=4).flat_map(|period| (0..period).map(move |phase| (period, phase))) {
            let work = |launch: u64| if launch % period == phase { 20_000 } else { 60_000 };
            assert_eq!(
                winner(&[Some(1)], |entrant, launch| work(launch) * if entrant == FIRST { 10 } else { 11 } / 10),
                FIRST
            );
        }
    }
}
