//! C++ and PTX that the tests share, and NVIDIA's programs that they run.
#![allow(clippy::undocumented_unsafe_blocks, reason = "each source keeps to its arguments")]

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use cuprim::jit::{Cpp, Entry, Fragment, Program};
use cuprim::param::{Slice, SliceMut};

pub type Apply = (Slice<f64>, SliceMut<f64>);

pub const APPLY: &str = r#"
extern "C" __device__ double cost(double);
extern "C" __global__ void apply(const double* x, size_t, double* y, size_t len) {
    size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i < len) y[i] = cost(x[i]);
}"#;

pub const TRIPLE: &str = r#"extern "C" __device__ double triple(double x) { return 3 * x; }"#;

pub const FACTORIAL: &str = "__device__ __noinline__ double factorial(double n) { return n < 2 ? 1 : factorial(n - 1) * n + 0 * factorial(0); }";

pub const HALVE: &str = ".version 7.0
.target sm_70
.address_size 64
.visible .func (.param .b64 half) halve(.param .b64 whole)
{
    .reg .f64 x;
    ld.param.f64 x, [whole];
    mul.f64 x, x, 0.5;
    st.param.f64 [half], x;
    ret;
}";

pub const APPLY_PTX: &str = ".version 7.0
.target sm_70
.address_size 64
.extern .func (.param .b64 out) cost(.param .b64 in);
.visible .entry apply(.param .u64 x, .param .u64 x_len, .param .u64 y, .param .u64 len)
{
    .reg .b64 %at, %end, %to;
    .reg .f64 %value;
    .reg .pred %done;
    .param .b64 argument;
    .param .b64 result;
    cvt.u64.u32 %at, %tid.x;
    ld.param.u64 %end, [len];
    setp.ge.u64 %done, %at, %end;
    @%done ret;
    ld.param.u64 %to, [x];
    mad.lo.u64 %to, %at, 8, %to;
    ld.f64 %value, [%to];
    st.param.f64 [argument], %value;
    call (result), cost, (argument);
    ld.param.f64 %value, [result];
    ld.param.u64 %to, [y];
    mad.lo.u64 %to, %at, 8, %to;
    st.f64 [%to], %value;
    ret;
}";

pub const LOOK_UP: &str = "
struct Term { float weight; uint32_t power; double shift; };
static __device__ inline Term look_up(Term term, int8_t offset, bool flip, cuprim::span<const double> table) {
    return {flip ? -term.weight : term.weight, term.power + 1, table[term.power % table.len] + offset};
}";

pub fn cpp(name: &str, source: impl Into<Cpp>) -> Fragment {
    unsafe { Fragment::cpp(name, source) }.unwrap()
}

pub fn ptx(name: &str, source: &str) -> Fragment {
    unsafe { Fragment::ptx(name, source) }.unwrap()
}

pub fn prebuilt(name: &str, bytes: &[u8]) -> Fragment {
    unsafe { Fragment::prebuilt(name, bytes) }.unwrap()
}

pub fn cpp_entry(source: impl Into<Cpp>) -> Entry<Apply> {
    unsafe { Entry::cpp("apply", source) }.unwrap()
}

pub fn ptx_entry(source: &str) -> Entry<Apply> {
    unsafe { Entry::ptx("apply", source) }.unwrap()
}

/// Runs a program from beside the libraries under test, or else from the PATH, on a file.
fn run(program: &str, arguments: &[&str], (name, contents): (&str, &[u8])) -> Vec<u8> {
    let beside = env::var_os("CUPRIM_CUDA_LIBRARIES")
        .map(|root| PathBuf::from(root).join("bin").join(program));
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), contents).unwrap();
    let mut command = Command::new(beside.filter(|file| file.is_file()).unwrap_or(program.into()));
    let output = command.current_dir(&folder).args(arguments).arg(name).output().expect(program);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    fs::read(folder.path().join("out")).unwrap_or(output.stdout)
}

pub fn nvcc(source: &str, output: &[&str]) -> Vec<u8> {
    run("nvcc", &[&["-rdc=true", "-o", "out"], output].concat(), ("source.cu", source.as_bytes()))
}

pub const LTO_IR: &[&str] = &["-ltoir", "-dlto", "-arch=sm_75"];
pub const LTO_FATBIN: &[&str] = &["-fatbin", "-gencode=arch=compute_75,code=lto_75"];
pub const PTX_FATBIN: &[&str] = &["-fatbin", "-gencode=arch=compute_75,code=compute_75"];

/// The machine code.
pub fn sass(program: &Program) -> String {
    String::from_utf8(run("nvdisasm", &["--print-code"], ("kernel.cubin", program.cubin())))
        .unwrap()
}

/// Each way to link `y = cost(x)`: the kernel, if it is not Rust's, the fragment, how they are
/// joined, and the cost of 4.
pub fn mixtures() -> Vec<(Option<Entry<Apply>>, Fragment, &'static str, f64)> {
    let (lto_ir, fatbin) =
        (nvcc(&TRIPLE.replace("triple", "cost"), LTO_IR), nvcc(TRIPLE, LTO_FATBIN));
    let (kernel, library) = (nvcc(APPLY, LTO_FATBIN), nvcc(TRIPLE, PTX_FATBIN));
    let built_entry = || Some(unsafe { Entry::prebuilt("apply", &kernel) }.unwrap());
    let declared = |library| {
        cpp("triple", Cpp::new(r#"extern "C" __device__ double triple(double);"#).library(library))
    };
    let (in_cpp, in_ptx) = (|| Some(cpp_entry(APPLY)), || Some(ptx_entry(APPLY_PTX)));
    let one_file = format!("{APPLY}\n{TRIPLE}");
    vec![
        (None, cpp("triple", TRIPLE), "Inlined", 12.0),
        (None, ptx("halve", HALVE), "Inlined", 2.0),
        (None, prebuilt("cost", &lto_ir), "Inlined", 12.0),
        (None, prebuilt("triple", &fatbin), "Inlined", 12.0),
        (None, cpp("factorial", FACTORIAL), "Call(\"it is recursive\")", 24.0),
        (None, declared(&library), "Call(\"only a library has its code\")", 12.0),
        (None, declared(&fatbin), "Call(\"only a library has its code\")", 12.0),
        (in_cpp(), cpp("triple", TRIPLE), "Lto", 12.0),
        (in_cpp(), cpp("cost", "__device__ double cost(double x) { return x + 5; }"), "Lto", 9.0),
        (Some(cpp_entry(APPLY.replace("extern \"C\"", ""))), cpp("triple", TRIPLE), "Lto", 12.0),
        (in_cpp(), prebuilt("cost", &lto_ir), "Lto", 12.0),
        (in_cpp(), prebuilt("triple", &fatbin), "Inlined", 12.0),
        (in_cpp(), ptx("halve", HALVE), "Inlined", 2.0),
        (Some(cpp_entry(&*one_file)), cpp("triple", format!("{TRIPLE}\n")), "Inlined", 12.0),
        (built_entry(), cpp("triple", TRIPLE), "Lto", 12.0),
        (built_entry(), prebuilt("cost", &lto_ir), "Lto", 12.0),
        (in_ptx(), ptx("halve", HALVE), "Inlined", 2.0),
        (in_ptx(), cpp("triple", TRIPLE), "Inlined", 12.0),
    ]
}
