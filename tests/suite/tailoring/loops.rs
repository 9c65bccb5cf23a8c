//! Random loops over three buffers and local memory, in which each work-item keeps to a slice of its own.

use fastrand::Rng;

/// In words. It has room for every index.
pub const SLICE: usize = 256;
const NAMES: [&str; 4] = ["a", "b", "c", "tile"];

/// `scale × i + offset`, or a number that is loaded.
#[derive(Clone, Copy)]
enum Index {
    Linear { scale: u32, offset: u32 },
    N,
    Loaded(usize, u32),
}

#[derive(Clone, Copy)]
struct Place(usize, Index);

enum Statement {
    /// `sum = sum * 3 + place`
    Read(Place),
    /// `to = from + sum`, or `to += from`.
    Write {
        to: Place,
        from: Place,
        adds: bool,
    },
    If(u32, Box<Statement>),
    Break(u32),
}

struct Loop {
    counter_type: &'static str,
    start: u32,
    step: u32,
    bound: Index,
    tests_last: bool,
    body: Vec<Statement>,
}

pub struct Kernel(Vec<Loop>);

impl Index {
    fn new(rng: &mut Rng) -> Self {
        match rng.u32(..10) {
            0 => Index::N,
            1 => Index::Loaded(rng.usize(..4), rng.u32(..4)),
            _ => Index::Linear { scale: [0, 0, 1, 1, 2, 4][rng.usize(..6)], offset: rng.u32(..4) },
        }
    }

    fn text(self) -> String {
        match self {
            Index::Linear { scale, offset } => format!("{scale} * i + {offset}"),
            Index::N => "n".into(),
            Index::Loaded(memory, at) => format!("({}[{at}] & 31)", NAMES[memory]),
        }
    }
}

impl Place {
    fn text(self) -> String {
        format!("{}[{}]", NAMES[self.0], self.1.text())
    }

    fn next(self, by: u32) -> Self {
        let Index::Linear { scale, offset } = self.1 else { return self };
        Place(self.0, Index::Linear { scale, offset: offset / 2 * 2 + by })
    }
}

impl Statement {
    /// One, or a row on neighbouring words.
    fn some(rng: &mut Rng) -> Vec<Self> {
        let (to, from) = (Place(rng.usize(1..4), Index::new(rng)), Place(rng.usize(..4), Index::new(rng)));
        let (kind, adds, count) = (rng.u32(..12), rng.bool(), [1, 1, 2, 4][rng.usize(..4)]);
        let write = |by| Statement::Write { to: to.next(by), from: from.next(by), adds };
        match kind {
            0 => vec![Statement::Break(rng.u32(..16))],
            1 => vec![Statement::If(rng.u32(..4), Box::new(write(0)))],
            2..6 => (0..count).map(|by| Statement::Read(from.next(by))).collect(),
            _ => (0..count).map(write).collect(),
        }
    }

    fn text(&self) -> String {
        match self {
            Statement::Read(place) => format!("sum = sum * 3 + {};", place.text()),
            Statement::Write { to, from, adds: true } => format!("{} += {};", to.text(), from.text()),
            Statement::Write { to, from, adds: false } => format!("{} = {} + sum;", to.text(), from.text()),
            Statement::If(rest, then) => format!("if ((sum + i) % 4 == {rest}) {}", then.text()),
            Statement::Break(rest) => format!("if (sum % 16 == {rest}) break;"),
        }
    }
}

impl Kernel {
    pub fn new(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let mut one = |_| Loop {
            counter_type: ["int", "uint", "long", "size_t"][rng.usize(..4)],
            start: rng.u32(..3),
            step: rng.u32(1..3),
            bound: [Index::N, Index::Loaded(rng.usize(..4), 0), Index::Linear { scale: 0, offset: 41 }][rng.usize(..3)],
            tests_last: rng.u32(..5) == 0,
            body: (0..rng.u32(1..4)).flat_map(|_| Statement::some(rng)).collect(),
        };
        Kernel((0..4).map(&mut one).collect())
    }

    pub fn source(&self) -> String {
        let one = |Loop { counter_type, start, step, bound, tests_last, body }: &Loop| {
            let (test, body) =
                (format!("i < {}", bound.text()), Vec::from_iter(body.iter().map(Statement::text)).join(" "));
            if *tests_last {
                format!("{{ {counter_type} i = {start}; do {{ {body} i += {step}; }} while ({test}); }}")
            } else {
                format!("for ({counter_type} i = {start}; {test}; i += {step}) {{ {body} }}")
            }
        };
        let loops = Vec::from_iter(self.0.iter().map(one)).join("\n");
        format!(
            "kernel void k(global const uint *a, global uint *b, global uint *c, int n) {{
                local uint tiles[4][{SLICE}];
                local uint *tile = tiles[get_local_id(0)];
                a += get_global_id(0) * {SLICE}, b += get_global_id(0) * {SLICE}, c += get_global_id(0) * {SLICE};
                for (int i = 0; i < {SLICE}; i++) tile[i] = i * 77;
                uint sum = 1;
                {loops}
                for (int i = 0; i < {SLICE}; i++) sum = sum * 3 + tile[i];
                c[{SLICE} - 1] = sum;
            }}"
        )
    }

    /// `shares` gives each argument's buffer.
    pub fn run(&self, buffers: &mut [Vec<u32>; 3], shares: [usize; 3], item: usize, n: u32) {
        let tile = Vec::from_iter((0..SLICE as u32).map(|index| index * 77));
        let mut state = State { buffers, shares, start: item * SLICE, tile, n, i: 0, sum: 1 };
        for Loop { start, step, bound, tests_last, body, .. } in &self.0 {
            state.i = *start;
            while (*tests_last && state.i == *start || state.i < state.index(*bound))
                && body.iter().all(|statement| state.execute(statement))
            {
                state.i += step;
            }
        }
        let sum = state.tile.iter().fold(state.sum, |sum, &word| sum.wrapping_mul(3).wrapping_add(word));
        *state.word(2, SLICE as u32 - 1) = sum;
    }
}

struct State<'a> {
    buffers: &'a mut [Vec<u32>; 3],
    shares: [usize; 3],
    start: usize,
    tile: Vec<u32>,
    n: u32,
    i: u32,
    sum: u32,
}

impl State<'_> {
    fn word(&mut self, memory: usize, index: u32) -> &mut u32 {
        match self.shares.get(memory) {
            Some(&buffer) => &mut self.buffers[buffer][self.start + index as usize],
            None => &mut self.tile[index as usize],
        }
    }

    fn index(&mut self, index: Index) -> u32 {
        match index {
            Index::Linear { scale, offset } => scale * self.i + offset,
            Index::N => self.n,
            Index::Loaded(memory, at) => *self.word(memory, at) & 31,
        }
    }

    fn place(&mut self, Place(memory, index): Place) -> &mut u32 {
        let index = self.index(index);
        self.word(memory, index)
    }

    /// Returns whether the loop goes on.
    fn execute(&mut self, statement: &Statement) -> bool {
        match *statement {
            Statement::Read(place) => self.sum = self.sum.wrapping_mul(3).wrapping_add(*self.place(place)),
            Statement::Write { to, from, adds } => {
                let other = if adds { *self.place(to) } else { self.sum };
                *self.place(to) = self.place(from).wrapping_add(other);
            }
            Statement::If(rest, ref then) => return self.sum.wrapping_add(self.i) % 4 != rest || self.execute(then),
            Statement::Break(rest) => return self.sum % 16 != rest,
        }
        true
    }
}
