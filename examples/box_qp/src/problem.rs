//! A generated problem, and its solution on the CPU by another method.

use cuprim::device::Philox;

/// The entries in each row of `Q`, the diagonal first.
const WIDTH: usize = 5;

/// Minimize `x'Qx / 2 - c'x` plus a penalty on each variable, within the bounds.
pub struct Problem {
    pub columns: Vec<u32>,
    pub values: Vec<f64>,
    pub c: Vec<f64>,
    pub low: f64,
    pub high: f64,
}

impl Problem {
    /// No eigenvalue of `Q` passes this.
    pub const CURVATURE: f64 = 9.0;

    /// Each variable is tied to four others. `Q` is symmetric and diagonally dominant.
    pub fn random(variables: usize, seed: u64) -> Self {
        let mut random = Philox::new(seed, 0);
        let mut draw = |_| 2.0 * random.next_f64() - 1.0;
        let ties: Vec<_> = (0..variables).map(|index| [draw(index), draw(index)]).collect();
        let c = (0..variables).map(|index| 6.0 * draw(index)).collect();
        let row = |i: usize| {
            let (ahead, behind) =
                (|by| (i + by) % variables, |by| (i + by * (variables - 1)) % variables);
            let (near, far) = (behind(1), behind(7));
            [
                (i, 5.0),
                (ahead(1), ties[i][0]),
                (near, ties[near][0]),
                (ahead(7), ties[i][1]),
                (far, ties[far][1]),
            ]
        };
        let (columns, values) =
            (0..variables).flat_map(row).map(|(column, value)| (column as u32, value)).unzip();
        Self { columns, values, c, low: -0.5, high: 0.75 }
    }

    /// Coordinate descent. The objective's slope along a variable rises, so bisection finds its zero.
    pub fn solve_on_cpu(&self, slope: fn(f64) -> f64) -> Vec<f64> {
        let mut x = vec![0.0; self.c.len()];
        loop {
            let mut moved = 0f64;
            for i in 0..x.len() {
                let (old, mut low, mut high) = (x[i], self.low, self.high);
                for _ in 0..45 {
                    x[i] = low.midpoint(high);
                    let row = (i * WIDTH..(i + 1) * WIDTH)
                        .map(|at| self.values[at] * x[self.columns[at] as usize]);
                    if row.sum::<f64>() - self.c[i] + slope(x[i]) > 0.0 {
                        high = x[i];
                    } else {
                        low = x[i];
                    }
                }
                moved = moved.max((x[i] - old).abs());
            }
            if moved < 1e-11 {
                return x;
            }
        }
    }
}
