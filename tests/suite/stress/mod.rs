//! Sixteen threads on their own streams do everything at once, under one tight limit.
//!
//! Each thread takes every kind of step once, and goes on for `CUPRIM_STRESS_SECONDS` if that is set.

mod steps;

use std::sync::Arc;
use std::time::{Duration, Instant};

use cuprim::device::Philox;
use cuprim::jit::{Jit, Settings};
use cuprim::memory::*;
use cuprim::{Buffer, Device, Result, Stream};
use cuprim_tests::{Outcome, on_both_back_ends};

use self::steps::KINDS;

const THREADS: usize = 16;

/// What all the threads share.
struct Common {
    /// The longest input. The limit is a small multiple of it, enough for any one step.
    max_len: usize,
    /// 0, 1, 2 and so on, on a stream that no thread owns.
    table: Buffer<u32>,
    /// Its cache is small, so code is unloaded all the time.
    jit: Jit,
    deadline: Instant,
}

struct Worker<'a> {
    common: &'a Common,
    stream: Stream,
    random: Philox,
}

/// For each kind of step, how often it was done and how often it found no room.
type Tally = [[u64; 2]; KINDS.len()];

impl Worker<'_> {
    /// From 1 to `most`, with small numbers as likely as large ones.
    fn size(&mut self, most: usize) -> usize {
        let scale = (most >> self.random.below(most.ilog2() + 1)) as u32;
        1 + self.random.below(scale) as usize
    }

    fn values(&mut self, most: usize) -> Vec<u32> {
        (0..self.size(most)).map(|_| self.random.below(1000)).collect()
    }

    /// A step that finds no room has dropped all that it held, and is drawn again.
    fn run(mut self, first_kind: usize) -> Result<Tally> {
        let mut tally = [[0; 2]; KINDS.len()];
        for turn in 0.. {
            let kind = match turn < KINDS.len() {
                true => (first_kind + turn) % KINDS.len(),
                false if Instant::now() < self.common.deadline => {
                    self.random.below(KINDS.len() as u32) as usize
                }
                false => break,
            };
            while let Err(error) = KINDS[kind].1(&mut self) {
                if !error.is_out_of_memory() {
                    return Err(error);
                }
                tally[kind][1] += 1;
                std::thread::yield_now();
            }
            tally[kind][0] += 1;
        }
        self.stream.synchronize().map(|()| tally)
    }
}

fn mixed_work_is_right_and_leaves_no_byte_in_use(device: &Device) -> Outcome {
    let seconds = std::env::var("CUPRIM_STRESS_SECONDS")
        .map_or(0, |text| text.parse().expect("CUPRIM_STRESS_SECONDS is a whole number"));
    let (max_len, limit) =
        if device.is_emulated() { (2000, 256 * KIB) } else { (1 << 18, 8 * MIB) };
    let driver = Arc::new(AsyncPool::new(device)?);
    let granted = Arc::new(Statistics::new(Pool::new(driver.clone())?));
    let memory = Arc::new(Limit::new(granted.clone(), limit));
    let table = device.stream_with(memory.clone())?.upload(&Vec::from_iter(0..max_len as u32))?;
    let mut settings = Settings::default();
    (settings.cache_folder, settings.memory_bytes) = (None, 256 * KIB);
    let jit = Jit::with(settings);
    let common =
        Common { max_len, table, jit, deadline: Instant::now() + Duration::from_secs(seconds) };

    let work = |index: usize| {
        let stream = device.stream_with(memory.clone())?;
        Worker { common: &common, stream, random: Philox::new(1, index as u64) }.run(index)
    };
    let tallies = std::thread::scope(|scope| {
        let threads: [_; THREADS] = std::array::from_fn(|index| scope.spawn(move || work(index)));
        threads.map(|thread| thread.join().unwrap()).into_iter().collect::<Result<Vec<_>>>()
    })?;
    println!("{:?}", common.jit.stats());
    drop(common);

    for (kind, (name, _)) in KINDS.iter().enumerate() {
        let [done, refused] =
            [0, 1].map(|column| tallies.iter().map(|tally| tally[kind][column]).sum::<u64>());
        println!("{name}: {done} done, {refused} found no room");
    }
    let (Counts { bytes, allocations, .. }, used) =
        (granted.counts(), MemoryInfo::of(&memory)?.used);
    println!(
        "{} allocations; peak {} of {limit} bytes; {used} in use",
        allocations.total, bytes.peak
    );
    assert!(bytes.peak <= limit as i64);
    assert_eq!((used, bytes.current, allocations.current), (0, 0, 0));
    drop((memory, granted));
    assert_eq!(MemoryInfo::of(&driver)?.used, 0);
    device.synchronize()
}

on_both_back_ends!(mixed_work_is_right_and_leaves_no_byte_in_use);
