//! The device memory of one launch's queues: their headers, the events, and then each queue's commands.

use std::ptr::NonNull;
use std::sync::Arc;

use bytemuck::{Pod, bytes_of, cast_slice, cast_slice_mut, pod_read_unaligned};
use pyroclast_compiler::enqueue::{Event, EventsHeader, MAX_EVENTS, QueueHeader, WORD_BYTES};

use super::damaged;
use super::family::Family;
use crate::Result;
use crate::engine::layout::Layout;
use crate::engine::transfer::{self, Direction};
use crate::engine::{Access, HostWindow, Storage, Stream, service};
use crate::objects::device_queue::DeviceQueue;
use crate::objects::site::Site;

const HEADER_BYTES: u64 = size_of::<QueueHeader>() as u64;

pub struct QueueMemory {
    stream: Stream,
    storage: Arc<Storage>,
    /// Where the commands of each queue start.
    starts: Vec<u64>,
    /// Whether a kernel may have changed it since it was stored.
    is_lent: bool,
}

fn events_offset(queues: usize) -> u64 {
    queues as u64 * HEADER_BYTES
}

fn table_offset(queues: usize) -> u64 {
    events_offset(queues) + size_of::<EventsHeader>() as u64
}

impl QueueMemory {
    pub fn new(site: &Site, queues: &[Arc<DeviceQueue>]) -> Result<Self> {
        let table =
            table_offset(queues.len())..table_offset(queues.len()) + u64::from(MAX_EVENTS) * size_of::<Event>() as u64;
        let (mut starts, mut end) = (Vec::new(), table.end);
        for queue in queues {
            starts.push(end);
            end += u64::from(queue.size).next_multiple_of(WORD_BYTES);
        }
        let (stream, storage) = (site.stream(), Storage::new(site.engine(), end)?);
        service::prepare_fill(stream.engine, &table, &[0])?;
        let mut recorder = stream.record()?;
        recorder.access([(&storage, Access::Write)], false);
        service::fill(&mut recorder, &storage.allocation, &table, &[0])?;
        recorder.finish(None, false)?;
        Ok(QueueMemory { stream, storage, starts, is_lent: false })
    }

    pub fn queue_address(&self, index: usize) -> u64 {
        self.storage.allocation.address() + index as u64 * HEADER_BYTES
    }

    pub fn events_address(&self) -> u64 {
        self.storage.allocation.address() + events_offset(self.starts.len())
    }

    /// For a launch that may write it.
    pub fn lend(&mut self) -> &Arc<Storage> {
        self.is_lent = true;
        &self.storage
    }

    /// Gives kernels empty queues with the room that waiting commands leave, and the events as they now are.
    pub fn store(&self, family: &Family) -> Result<()> {
        let header = |(start, room): (&u64, u64)| QueueHeader {
            commands: self.storage.allocation.address() + start,
            room: room as u32,
            ..QueueHeader::default()
        };
        let headers: Vec<_> = self.starts.iter().zip(family.rooms()).map(header).collect();
        let count = family.events.iter().filter(|event| event.references > 0).count() as u32;
        let events = EventsHeader { count, ..EventsHeader::default() };
        let mut bytes = [cast_slice(&headers), bytes_of(&events), cast_slice(&family.events)].concat();
        let (extent, mut recorder) = ([bytes.len() as u64, 1, 1], self.stream.record()?);
        let layout = Layout::packed(0, extent);
        // SAFETY: the bytes have this extent, and a recorded write takes them at once.
        let host = unsafe { HostWindow::new(NonNull::from(&mut bytes[..]).cast(), layout) };
        transfer::record(&mut recorder, Direction::ToDevice, &self.storage, layout, host, extent)?;
        recorder.finish(None, false).map(drop)
    }

    /// Takes in what the kernels of a round have done, once they have finished.
    pub fn load(&mut self, family: &mut Family) -> Result<()> {
        if !std::mem::take(&mut self.is_lent) {
            return Ok(());
        }
        let queues = self.starts.len();
        let control = self.read::<u8>(0, table_offset(queues) as usize)?;
        let (headers, events) = control.split_at(events_offset(queues) as usize);
        let used = pod_read_unaligned::<EventsHeader>(events).cursor.min(MAX_EVENTS) as usize;
        family.events = self.read(table_offset(queues), used.max(family.events.len()))?;
        let ends = headers.chunks(HEADER_BYTES as usize).map(|header| pod_read_unaligned::<QueueHeader>(header).end);
        for (queue, (end, room)) in ends.zip(family.rooms().collect::<Vec<_>>()).enumerate() {
            let end = Some(u64::from(end)).filter(|&end| end <= room).ok_or_else(damaged)?;
            family.admit(queue, &self.read(self.starts[queue], end as usize)?).ok_or_else(damaged)?;
        }
        Ok(())
    }

    fn read<T: Pod>(&self, offset: u64, count: usize) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); count];
        let bytes: &mut [u8] = cast_slice_mut(&mut values);
        let extent = [bytes.len() as u64, 1, 1];
        if count > 0 {
            // SAFETY: the bytes have this extent, and outlive the transfer.
            let host = unsafe { HostWindow::new(NonNull::from(bytes).cast(), Layout::packed(0, extent)) };
            transfer::run(self.stream, Direction::ToHost, &self.storage, Layout::packed(offset, extent), host, extent)?;
        }
        Ok(values)
    }
}
