//! Keeps freed memory alive for the kernels that may still reach it through pointers that the driver never sees.

use std::sync::{Arc, OnceLock};

use super::Region;
use crate::stream::Lease;

/// The time between two frees. Whoever holds an epoch holds all later ones, and so all that is freed from then on.
#[derive(Default)]
pub struct Epoch {
    /// What was freed at its end, and the epoch that began then.
    end: OnceLock<(Arc<Region>, Arc<Epoch>)>,
    pub lease: Lease,
}

impl Epoch {
    pub(super) fn retire(current: &mut Arc<Epoch>, region: Arc<Region>) {
        let ended = std::mem::take(current);
        ended.end.get_or_init(|| (region, current.clone()));
    }
}

impl Drop for Epoch {
    /// The chain is as long as the application likes, too long to drop by recursion.
    fn drop(&mut self) {
        let mut end = self.end.take();
        while let Some(mut next) = end.and_then(|(_, next)| Arc::into_inner(next)) {
            end = next.end.take();
        }
    }
}
