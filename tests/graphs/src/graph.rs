//! A graph of commands, made from a seed together with what its reads must give.

use std::ops::Range;

use fastrand::Rng;

/// In words: the alignment of sub-buffers, and a row of an image.
pub const ROW: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryClass {
    Buffer,
    Pinned,
    HostPointer { aligned: bool },
    Image,
    Svm { fine: bool },
}

impl MemoryClass {
    pub fn is_svm(self) -> bool {
        matches!(self, MemoryClass::Svm { .. })
    }

    pub fn is_buffer(self) -> bool {
        !self.is_svm() && self != MemoryClass::Image
    }
}

/// Whole rows of an object.
#[derive(Clone, Debug)]
pub struct Part {
    pub object: usize,
    pub words: Range<usize>,
    pub as_sub_buffer: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Of `to`, with [`words`] of the step's number.
    Write,
    Fill,
    /// Maps `to`, and changes it as a kernel would if there were no `from`.
    ChangeMapped,
    /// Of `from`.
    Read,
    ReadMapped,
    /// These four copy `from` to `to`: directly, through the host's memory, and through a mapping of either.
    Copy,
    Relay,
    FromMapping,
    IntoMapping {
        invalidates: bool,
    },
    /// `to = 3 * to + from + number`. With `hides_pointer`, an SVM `from` is passed as an integer.
    Kernel {
        hides_pointer: bool,
    },
    Barrier,
    Finish,
}

#[derive(Debug)]
pub struct Step {
    pub action: Action,
    pub from: Option<Part>,
    pub to: Option<Part>,
    pub queue: usize,
    pub thread: usize,
    /// The steps that are enqueued before it, and whether it waits for the event of each.
    pub after: Vec<(usize, bool)>,
    /// It waits for a user event, which is set this many microseconds after the step is reached.
    pub gate: Option<u64>,
    pub blocking: bool,
    pub has_event: bool,
}

pub struct Graph {
    /// Whether each is out of order.
    pub queues: Vec<bool>,
    pub threads: usize,
    /// With their sizes. Each starts as the [`words`] of its number.
    pub objects: Vec<(MemoryClass, usize)>,
    pub steps: Vec<Step>,
    /// What each step gives the host.
    pub expected: Vec<Vec<u32>>,
}

pub fn words(number: usize, count: usize) -> Vec<u32> {
    (0..count as u32).map(|index| (index + ((number as u32) << 20)).wrapping_mul(0x9e37_79b1)).collect()
}

pub fn changed(to: u32, from: u32, number: usize) -> u32 {
    to.wrapping_mul(3).wrapping_add(from).wrapping_add(number as u32)
}

impl Part {
    fn conflicts(&self, other: &Part) -> bool {
        let are_apart = self.words.end <= other.words.start || other.words.end <= self.words.start;
        self.object == other.object && !(self.as_sub_buffer && other.as_sub_buffer && are_apart)
    }
}

impl Step {
    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        self.from.iter().chain(&self.to)
    }

    /// A mapping counts as a write, since it may be a copy that all mappings of the object share.
    fn writes(&self) -> impl Iterator<Item = &Part> {
        self.from.iter().filter(|_| matches!(self.action, Action::ReadMapped | Action::FromMapping)).chain(&self.to)
    }

    fn spoils(&self, other: &Step) -> bool {
        self.writes().any(|written| other.parts().any(|part| written.conflicts(part)))
    }
}

impl Graph {
    /// `kinds` are those that the device has.
    pub fn new(seed: u64, kinds: &[MemoryClass]) -> Self {
        let rng = &mut Rng::with_seed(seed);
        // Drivers move more than a megabyte in other ways.
        let rows = if rng.usize(..8) == 0 { 1000..1500 } else { 1..12 };
        let mut graph = Graph {
            queues: (0..rng.usize(1..4)).map(|_| rng.usize(..3) == 0).collect(),
            threads: rng.usize(1..4),
            objects: (0..rng.usize(2..9))
                .map(|_| (kinds[rng.usize(..kinds.len())], ROW * rng.usize(rows.clone())))
                .collect(),
            steps: Vec::new(),
            expected: Vec::new(),
        };
        for _ in 0..rng.usize(5..40) {
            graph.add_any(rng);
        }
        for (object, (_, size)) in graph.objects.clone().into_iter().enumerate() {
            if rng.usize(..4) > 0 {
                graph.add(rng, Action::Read, Some(Part { object, words: 0..size, as_sub_buffer: false }), None);
            }
        }
        graph.model();
        graph
    }

    fn add_any(&mut self, rng: &mut Rng) {
        use Action::*;
        let source = rng.usize(..self.objects.len());
        let target = (source + rng.usize(1..self.objects.len())) % self.objects.len();
        let most = self.objects[source].1.min(self.objects[target].1) / ROW;
        let rows = if rng.bool() { most } else { rng.usize(1..=most) };
        let [from, to] = [source, target].map(|object| {
            let (kind, size) = self.objects[object];
            let start = ROW * rng.usize(..=size / ROW - rows);
            Some(Part { object, words: start..start + ROW * rows, as_sub_buffer: kind.is_buffer() && rng.bool() })
        });
        let [from_kind, to_kind] = [source, target].map(|object| self.objects[object].0);
        let has_coarse = [from_kind, to_kind].contains(&MemoryClass::Svm { fine: false });
        let (action, from, to) = match rng.usize(..20) {
            0 | 1 => (Write, None, to),
            2 => (Fill, None, to),
            3 => (ChangeMapped, None, to),
            4 | 5 => (Read, from, None),
            6 => (ReadMapped, from, None),
            7 => (if rng.bool() { Barrier } else { Finish }, None, None),
            8..11 if from_kind.is_svm() == to_kind.is_svm() || !has_coarse => (Copy, from, to),
            11 | 12 => (FromMapping, from, to),
            13 | 14 => (IntoMapping { invalidates: rng.bool() }, from, to),
            15..19 if to_kind != MemoryClass::Image => {
                (Kernel { hides_pointer: from_kind.is_svm() && rng.bool() }, from, to)
            }
            _ => (Relay, from, to),
        };
        self.add(rng, action, from, to);
    }

    fn add(&mut self, rng: &mut Rng, action: Action, from: Option<Part>, to: Option<Part>) {
        let (queue, thread) = (rng.usize(..self.queues.len()), rng.usize(..self.threads));
        let gate = (rng.usize(..8) == 0).then(|| rng.u64(..2000));
        let (blocking, has_event) = (rng.usize(..6) == 0, rng.usize(..4) == 0);
        let mut step = Step { action, from, to, queue, thread, after: Vec::new(), gate, blocking, has_event };
        let mut is_behind_barrier = false;
        for (index, earlier) in self.steps.iter_mut().enumerate().rev() {
            let is_same_queue = earlier.queue == queue;
            let is_fence = |step: &Step| is_same_queue && matches!(step.action, Action::Barrier | Action::Finish);
            if earlier.spoils(&step) || step.spoils(earlier) || is_fence(earlier) || is_fence(&step) {
                let is_implied = is_same_queue && (!self.queues[queue] || is_behind_barrier || is_fence(earlier));
                let waits =
                    !(is_implied || is_fence(&step)) || (earlier.action != Action::Finish && rng.usize(..8) == 0);
                earlier.has_event |= waits;
                step.after.push((index, waits));
            }
            is_behind_barrier |= is_fence(earlier);
        }
        self.steps.push(step);
    }

    fn model(&mut self) {
        let mut memory: Vec<_> =
            self.objects.iter().enumerate().map(|(number, &(_, size))| words(number, size)).collect();
        for (number, Step { action, from, to, .. }) in self.steps.iter().enumerate() {
            let read = from.as_ref().map_or(Vec::new(), |from| memory[from.object][from.words.clone()].to_vec());
            let Some(to) = to.as_ref().map(|to| &mut memory[to.object][to.words.clone()]) else {
                self.expected.push(read);
                continue;
            };
            match action {
                Action::Write => to.copy_from_slice(&words(number, to.len())),
                Action::Fill => to.fill(number as u32),
                Action::ChangeMapped => to.iter_mut().for_each(|word| *word = changed(*word, 0, number)),
                Action::Kernel { .. } => {
                    to.iter_mut().zip(read).for_each(|(word, from)| *word = changed(*word, from, number))
                }
                _ => to.copy_from_slice(&read),
            }
            self.expected.push(Vec::new());
        }
    }
}
