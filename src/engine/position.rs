//! Positions in a device's time.

use std::os::fd::OwnedFd;

use smallvec::SmallVec;

use super::Stream;
use crate::Result;

/// The end of a batch, and so of all earlier ones of its stream. Serial 0 is before the first.
#[derive(Clone, Copy)]
pub struct Position {
    pub stream: Stream,
    pub serial: u64,
}

impl Position {
    pub fn is_retired(self) -> bool {
        self.stream.is_retired(self.serial)
    }

    /// One that is signalled here. Where the device makes none, this waits instead, so the caller must hold no lock.
    pub fn sync_file(self) -> Result<Option<OwnedFd>> {
        self.stream.flush(self.serial);
        self.stream.engine.check()?;
        match self.stream.progress().device.sync_file(self.serial)? {
            None => self.stream.wait(self.serial).map(|()| None),
            file => Ok(file),
        }
    }
}

/// Positions to be waited for: the latest of each stream.
#[derive(Clone, Default)]
pub struct Frontier(SmallVec<[Position; 2]>);

impl Frontier {
    pub fn add(&mut self, position: Position) {
        match self.0.iter_mut().find(|known| known.stream == position.stream) {
            Some(known) => known.serial = known.serial.max(position.serial),
            None => self.0.push(position),
        }
    }

    pub fn positions(&self) -> impl Iterator<Item = Position> {
        self.0.iter().copied()
    }

    pub fn serial_of(&self, stream: Stream) -> u64 {
        self.positions().find(|position| position.stream == stream).map_or(0, |position| position.serial)
    }

    pub fn is_retired(&self) -> bool {
        self.positions().all(Position::is_retired)
    }

    /// Whether all of it that is not yet retired lies in this stream.
    pub fn is_within(&self, stream: Stream) -> bool {
        self.positions().all(|position| position.stream == stream || position.is_retired())
    }

    /// Returns once all is retired. The caller must hold no lock.
    pub fn wait(&self) -> Result<()> {
        // No stream should lie idle while another is waited for.
        self.positions().for_each(|position| _ = position.stream.flush(position.serial));
        self.positions().map(|position| position.stream.wait(position.serial)).fold(Ok(()), Result::and)
    }
}

impl FromIterator<Position> for Frontier {
    fn from_iter<I: IntoIterator<Item = Position>>(positions: I) -> Self {
        let mut frontier = Frontier::default();
        positions.into_iter().for_each(|position| frontier.add(position));
        frontier
    }
}
