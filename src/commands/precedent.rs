//! A small launch takes the host longer to plan than the device to run, and is mostly just like the one before it.

use std::sync::Arc;

use parking_lot::Mutex;

use super::arguments::Arguments;
use crate::engine::kernels::{Dispatches, NdRange, Payload, Reach};
use crate::objects::device::Device;

/// A larger launch hides the time of its planning, and its work must count towards further forms.
const MAX_ITEMS: u64 = 1 << 16;
/// One launch in this many is planned anew, so that challengers get their turns.
const LAUNCHES_PER_PLAN: u32 = 32;

/// That of one kernel object.
#[derive(Default)]
pub(crate) struct Precedent(Mutex<State>);

#[derive(Default)]
struct State {
    plan: Option<Plan>,
    launches_left: u32,
}

/// All that the dispatches of a kernel without images depend on, and those.
struct Plan {
    device: &'static Device,
    range: NdRange,
    local_bytes: u64,
    payload: Payload,
    reaches: Vec<Reach>,
    dispatches: Arc<Dispatches>,
}

pub(super) enum Ruling {
    Follow(Arc<Dispatches>),
    /// The launch must be planned, and may become the next precedent.
    Renew,
    Differs,
}

impl Precedent {
    pub(super) fn consult(&self, device: &Device, range: &NdRange, arguments: &Arguments) -> Ruling {
        let state = &mut *self.0.lock();
        let Some(launches_left) = state.launches_left.checked_sub(1) else {
            *state = State { plan: None, launches_left: LAUNCHES_PER_PLAN - 1 };
            return Ruling::Renew;
        };
        state.launches_left = launches_left;
        let applies = |plan: &&Plan| {
            plan.device == device
                && (plan.range, plan.local_bytes) == (*range, arguments.local_bytes)
                && plan.payload == arguments.payload
                && plan.reaches[..] == arguments.reaches[..]
        };
        state.plan.as_ref().filter(applies).map_or(Ruling::Differs, |plan| Ruling::Follow(plan.dispatches.clone()))
    }

    /// `payload` is as the arguments had it before the dispatches were planned.
    pub(super) fn set(
        &self,
        device: &'static Device,
        range: NdRange,
        payload: Payload,
        arguments: &Arguments,
        dispatches: &Arc<Dispatches>,
    ) {
        if dispatches.is_settled() && range.global.iter().product::<u64>() <= MAX_ITEMS {
            let (local_bytes, reaches, dispatches) =
                (arguments.local_bytes, arguments.reaches.to_vec(), dispatches.clone());
            self.0.lock().plan = Some(Plan { device, range, local_bytes, payload, reaches, dispatches });
        }
    }
}
