//! A small launch takes the host longer to plan than the device to run, and is mostly just like the one before it.

use std::borrow::Cow;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Dispatches, NdRange, Payload, Reach};
use crate::hal::Profile;

/// A larger launch hides the time of its planning, and its work must count towards further forms.
const MAX_ITEMS: u64 = 1 << 16;
/// One launch in this many is planned anew, so that challengers get their turns.
const LAUNCHES_PER_PLAN: u32 = 32;

/// That of one kernel object.
#[derive(Default)]
pub(crate) struct Precedent(Mutex<State>);

#[derive(Default)]
struct State {
    plan: Option<(Circumstances<'static>, Arc<Dispatches>)>,
    launches_left: u32,
}

/// All that the dispatches of a kernel without images depend on.
pub(crate) struct Circumstances<'a> {
    /// It stands for the device.
    pub profile: &'static Profile,
    pub range: NdRange,
    pub local_bytes: u64,
    /// As it is before it is made to fit a form of the kernel.
    pub payload: Cow<'a, Payload>,
    pub reaches: Cow<'a, [Reach]>,
}

pub(crate) enum Ruling {
    Follow(Arc<Dispatches>),
    /// The launch must be planned, and may become the next precedent.
    Renew(Box<Circumstances<'static>>),
    Differs,
}

impl Precedent {
    pub fn consult(&self, now: Circumstances) -> Ruling {
        let state = &mut *self.0.lock();
        let Some(launches_left) = state.launches_left.checked_sub(1) else {
            *state = State { plan: None, launches_left: LAUNCHES_PER_PLAN - 1 };
            let (payload, reaches) = (Cow::Owned(now.payload.into_owned()), now.reaches.into_owned().into());
            return Ruling::Renew(Box::new(Circumstances { payload, reaches, ..now }));
        };
        state.launches_left = launches_left;
        match &state.plan {
            Some((then, dispatches))
                if std::ptr::eq(then.profile, now.profile)
                    && (then.range, then.local_bytes) == (now.range, now.local_bytes)
                    && (&then.payload, &then.reaches) == (&now.payload, &now.reaches) =>
            {
                Ruling::Follow(dispatches.clone())
            }
            _ => Ruling::Differs,
        }
    }

    pub fn set(&self, circumstances: Circumstances<'static>, dispatches: &Arc<Dispatches>) {
        if dispatches.is_settled() && circumstances.range.global.iter().product::<u64>() <= MAX_ITEMS {
            self.0.lock().plan = Some((circumstances, dispatches.clone()));
        }
    }
}
