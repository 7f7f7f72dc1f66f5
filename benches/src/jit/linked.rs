//! A kernel with a linked function: how fast it runs, and how long it takes to get.

use std::env;
use std::ffi::CString;
use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use cuprim::jit::Jit;
use cuprim::param::{SliceMut, Value};
use cuprim::{Buffer, Function, Grid};
use cuprim_bench_kernels::linked::{iterate, multiply_add};

use super::jit;
use crate::harness::{Bench, measure};
use crate::peers::address;

const LEN: usize = 1 << 22;
const FACTORS: [f32; 2] = [0.999, 0.25];
const STARTS: [&str; 2] = ["jit_cold_start", "jit_warm_start"];
const NO_DRIVER_CACHE: &str = "CUDA_CACHE_DISABLE";

type Iterate = Function<(SliceMut<f32>, Value<f32>, Value<f32>)>;

fn load(bench: &Bench, jit: &Jit) -> cuprim::Result<Iterate> {
    jit.plan(iterate).fill("step", multiply_add).load(bench.stream.device())
}

fn run_ours(bench: &Bench, kernel: &Iterate, values: &mut Buffer<f32>) -> Result<f64> {
    bench.time(|stream| stream.launch(kernel, Grid(LEN / 256), (values, FACTORS[0], FACTORS[1])))
}

fn link_theirs(bench: &Bench, paths: &[CString; 2]) -> Result<f64> {
    // SAFETY: both are C strings.
    unsafe { bench.time_peer("lto_link", &paths.each_ref().map(|path| path.as_ptr().addr())) }
}

fn run_theirs(bench: &Bench, values: &mut Buffer<f32>) -> Result<f64> {
    // SAFETY: the kernel has been linked, and the buffer is that long.
    unsafe { bench.time_peer("lto_iterate", &[address(values), LEN, FACTORS.as_ptr().addr()]) }
}

/// For values that started as zeros.
fn is_right(bench: &Bench, values: &Buffer<f32>) -> Result<bool> {
    let expected = (0..1024).fold(0f32, |value, _| value.mul_add(FACTORS[0], FACTORS[1]));
    Ok(bench.stream.download(values)?.iter().all(|&value| value == expected))
}

fn works(bench: &Bench, run: impl FnOnce(&mut Buffer<f32>) -> Result<f64>) -> Result<bool> {
    let mut values = bench.stream.zeroed(LEN)?;
    run(&mut values).and_then(|_| is_right(bench, &values))
}

pub fn run(bench: &Bench) -> Result<()> {
    let starts: Vec<_> = STARTS.into_iter().filter(|case| bench.wants(case)).collect();
    if starts.is_empty() && !bench.wants("jit_linked_kernel") {
        return Ok(());
    }
    let libraries = jit(None).libraries()?;
    let [nvrtc, nvjitlink] = [libraries.nvrtc, libraries.nvjitlink]
        .map(|path| CString::new(path.into_os_string().into_encoded_bytes()));
    let paths = [nvrtc?, nvjitlink?];
    if bench.wants("jit_linked_kernel") {
        let (kernel, stream) = (load(bench, &jit(None))?, &bench.stream);
        let check = |values: &mut Buffer<f32>| is_right(bench, values);
        let ours = measure(
            "jit_linked_kernel",
            &mut stream.zeroed(LEN)?,
            |values| run_ours(bench, &kernel, values),
            check,
        )?;
        link_theirs(bench, &paths)?;
        let theirs =
            measure("lto", &mut stream.zeroed(LEN)?, |values| run_theirs(bench, values), check)?;
        bench.report("jit_linked_kernel", "lto", ours, theirs);
    }
    match (&starts[..], env::var_os(NO_DRIVER_CACHE)) {
        ([], _) => Ok(()),
        (starts, Some(_)) => starts.iter().try_for_each(|case| start(bench, case, &paths)),
        (starts, None) => without_driver_cache(bench, starts),
    }
}

/// The driver reads the setting only when it starts, so these cases get a process of their own.
fn without_driver_cache(bench: &Bench, cases: &[&str]) -> Result<()> {
    bench.note("the next rows are from a process with the driver's cache off");
    let mut child = Command::new(env::current_exe()?);
    let output = child.args(cases).env(NO_DRIVER_CACHE, "1").stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "the child process failed");
    let mut rows = output.stdout.split_inclusive(|&byte| byte == b'\n').skip(1);
    Ok(rows.try_for_each(|row| io::stdout().write_all(row))?)
}

fn start(bench: &Bench, case: &str, paths: &[CString; 2]) -> Result<()> {
    let folder = (case == "jit_warm_start").then(tempfile::tempdir).transpose()?;
    let folder = folder.as_ref().map(|folder| folder.path());
    load(bench, &jit(folder))?;
    let timed_load = |last: &mut Option<Iterate>| {
        let (started, jit) = (Instant::now(), jit(folder));
        let (kernel, elapsed) = (load(bench, &jit)?, started.elapsed());
        ensure!(jit.stats().builds == u64::from(folder.is_none()), "{case} found the wrong cache");
        *last = Some(kernel);
        Ok(elapsed.as_secs_f64() * 1e6)
    };
    let ours = measure(case, &mut None, timed_load, |last| {
        last.as_ref()
            .map_or(Ok(false), |kernel| works(bench, |values| run_ours(bench, kernel, values)))
    })?;
    let theirs = measure(
        "lto",
        &mut (),
        |()| link_theirs(bench, paths),
        |()| works(bench, |values| run_theirs(bench, values)),
    )?;
    bench.report(case, "lto", ours, theirs);
    Ok(())
}
