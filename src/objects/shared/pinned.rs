//! Buffers that kernels reach by device address, and what else a pointer given to a kernel may lead to.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::RwLock;

use super::Region;
use crate::Result;
use crate::objects::memory::{Memory, Window};
use crate::objects::site::Site;

/// A device's place in the context, and an address on it.
type Key = (usize, u64);

/// Each buffer with its size, by where it starts on each device.
#[derive(Default)]
pub(super) struct Pinned(RwLock<BTreeMap<Key, (u64, Weak<Memory>)>>);

impl Pinned {
    /// Each buffer, and where it starts on this device.
    pub fn on_device(&self, device_index: usize) -> Vec<(u64, Weak<Memory>)> {
        let pinned = self.0.read();
        let own = pinned.range((device_index, 0)..=(device_index, u64::MAX));
        own.map(|(&(_, start), (_, buffer))| (start, buffer.clone())).collect()
    }
}

impl Memory {
    /// Where a buffer starts on each device of its context. That never changes.
    pub fn device_addresses(&self) -> Result<Vec<u64>> {
        let buffer = self.as_buffer()?;
        let address = |device| Ok(buffer.contents.allocate(device)?.allocation.address() + buffer.origin);
        (0..self.context.devices.len()).map(address).collect()
    }

    /// Lets launches tell from an address that they use this buffer, so that it is kept and brought to their device.
    pub fn pin(self: &Arc<Self>) -> Result<()> {
        let keys: Vec<Key> = self.device_addresses()?.into_iter().enumerate().collect();
        let context = self.context.clone();
        context.shared.pinned.0.write().extend(keys.iter().map(|&key| (key, (self.size, Arc::downgrade(self)))));
        self.destructors
            .push(Box::new(move || keys.iter().for_each(|key| _ = context.shared.pinned.0.write().remove(key))));
        Ok(())
    }
}

pub enum Pointee {
    Buffer(Window),
    Allocation(Arc<Region>),
}

impl Site {
    /// What a pointer given to a kernel leads to, if anything. Any value is allowed, as the kernel need not
    /// follow it, but not one to an allocation that this device cannot reach.
    pub(crate) fn pointee(&self, address: u64) -> Result<Option<Pointee>> {
        let shared = &self.context.shared;
        let pinned = shared.pinned.0.read();
        let below = pinned.range((self.device_index, 0)..=(self.device_index, address)).next_back();
        let buffer =
            below.filter(|((_, start), (size, _))| address - start <= *size).map(|(_, (_, buffer))| buffer.clone());
        drop(pinned);
        if let Some(buffer) = buffer.and_then(|buffer| buffer.upgrade()) {
            return buffer.range(0, buffer.size).map(|window| Some(Pointee::Buffer(window)));
        }
        let Some(region) = shared.find(address) else { return Ok(None) };
        region.check_reach(&self.context, self.device).map(|()| Some(Pointee::Allocation(region)))
    }
}
