//! The timeline, in the JSON of Chrome's trace events, which Perfetto reads.
//!
//! Several processes can add to one file, which is a whole array after each write.

use std::cell::Cell;
use std::fmt::Write;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::os::process;

const END: &str = "\n]\n";
/// The most events, in bytes and in nanoseconds, that a crash loses.
const BUFFER_BYTES: usize = 64 << 10;
const BUFFER_TIME: u64 = 100_000_000;

pub struct Timeline {
    /// It is opened for each write, since the application may close descriptors that it does not know.
    path: PathBuf,
    process: u32,
    /// Each event starts with a comma.
    buffer: String,
    /// The time from which an event is written at once, with all before it.
    due: u64,
    buffers: bool,
    has_failed: bool,
}

impl Timeline {
    pub fn open(path: &Path) -> Option<Self> {
        let path = std::path::absolute(path).ok()?;
        Some(Timeline { path, process: 0, buffer: String::new(), due: 0, buffers: true, has_failed: false })
    }

    pub fn add_to_thread(&mut self, category: &str, name: &str, times: Range<u64>, details: Value) {
        thread_local!(static NAMED: Cell<u32> = const { Cell::new(0) });
        let thread = process::thread_id();
        if NAMED.replace(thread) != thread {
            self.name_track(thread, &process::thread_name());
        }
        self.add(thread, category, name, times, details);
    }

    pub fn add(&mut self, track: u32, category: &str, name: &str, times: Range<u64>, details: Value) {
        let [start, length] = [times.start, times.end - times.start].map(|nanoseconds| nanoseconds as f64 / 1e3);
        let mut event = json!({ "ph": "X", "cat": category, "name": name, "ts": start, "dur": length });
        if !details.is_null() {
            event["args"] = details;
        }
        self.push(track, event);
        if !self.buffers || self.buffer.len() > BUFFER_BYTES || times.end > self.due {
            self.due = times.end + BUFFER_TIME;
            self.flush();
        }
    }

    pub fn name_track(&mut self, track: u32, name: &str) {
        self.push(track, json!({ "ph": "M", "name": "thread_name", "args": { "name": name } }));
    }

    /// For the exit, whose later handlers may still call OpenCL.
    pub fn stop_buffering(&mut self) {
        self.buffers = false;
        if self.process == std::process::id() {
            self.flush();
        }
    }

    fn push(&mut self, track: u32, mut event: Value) {
        // A child that is forked before its parent has listed the devices goes on by itself.
        if std::mem::replace(&mut self.process, std::process::id()) != self.process {
            self.buffer.clear();
            self.push(self.process, json!({ "ph": "M", "name": "process_name", "args": { "name": process::name() } }));
        }
        (event["pid"], event["tid"]) = (self.process.into(), track.into());
        write!(self.buffer, ",\n{event}").expect("a string takes any text");
    }

    fn flush(&mut self) {
        if !self.has_failed
            && !self.buffer.is_empty()
            && let Err(error) = self.write()
        {
            self.has_failed = true;
            crate::logger::tell(format_args!("cannot write the trace to {}: {error}", self.path.display()));
        }
        self.buffer.clear();
    }

    fn write(&self) -> io::Result<()> {
        let file = File::options().read(true).write(true).create(true).truncate(false).open(&self.path)?;
        let _alone = process::FileLock::new(&file);
        let length = file.metadata()?.len();
        if length == 0 {
            return file.write_all_at(["[", &self.buffer[1..], END].concat().as_bytes(), 0);
        }
        let (end, mut found) = (length.saturating_sub(END.len() as u64), [0; END.len() + 1]);
        if file.read_exact_at(&mut found, end.saturating_sub(1)).is_err() || found != *["}", END].concat().as_bytes() {
            return Err(io::Error::other("the file holds something else"));
        }
        file.write_all_at([&self.buffer, END].concat().as_bytes(), end)
    }
}
