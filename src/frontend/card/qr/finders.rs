//! Finds the squares in three of a code's corners. Any line through one's middle is dark and light as 1:1:3:1:1.

use crate::frontend::card::photo::{Photo, Point};

/// Brightness is averaged in tiles, of which the picture's longer side has this many.
const TILES: usize = 40;
const RATIOS: [f32; 5] = [1.0, 1.0, 3.0, 1.0, 1.0];
/// The most squares that are considered together, and the most threes of them that are offered.
const MAX_FINDERS: usize = 16;
const MAX_GUESSES: usize = 6;
/// The most squares that can be open on one row. Only noise has more.
const MAX_OPEN: usize = 256;

/// Which pixels are darker than their surroundings.
pub(super) struct Bitmap {
    width: usize,
    is_dark: Vec<bool>,
}

#[derive(Clone, Copy)]
struct Finder {
    centre: Point,
    /// A module's width along a row, in pixels.
    module: f32,
    /// How many rows showed it.
    rows: f32,
}

/// A guess at a code's finders.
pub(super) struct Corners {
    /// Top left, top right and bottom left.
    pub(super) centres: [Point; 3],
    /// For the top edge and the left one, a module's length in pixels at the edge's start and at its end.
    pub(super) modules: [[f32; 2]; 2],
}

impl Bitmap {
    /// Compares each pixel with the mean of the tiles within `reach` of its own.
    pub(super) fn of(photo: &Photo, reach: usize) -> Self {
        let tile = photo.width.max(photo.height).div_ceil(TILES);
        let mut tiles = [[(0, 0); TILES]; TILES];
        for (y, row) in photo.pixels.chunks(photo.width).enumerate() {
            for (part, (sum, count)) in row.chunks(tile).zip(&mut tiles[y / tile]) {
                *sum += part.iter().map(|&grey| u64::from(grey)).sum::<u64>();
                *count += part.len() as u64;
            }
        }
        let near = |at: usize| at.saturating_sub(reach)..(at + reach + 1).min(TILES);
        let threshold = |x, y| {
            let tiles = tiles[near(y)].iter().flat_map(|row| &row[near(x)]);
            let (sum, count) = tiles.fold((0, 0), |total, tile| (total.0 + tile.0, total.1 + tile.1));
            // A little below the mean, so that the grain of blank paper is all light.
            (sum * 15 / (count * 16).max(1)) as u8
        };
        let thresholds: [[u8; TILES]; TILES] = std::array::from_fn(|y| std::array::from_fn(|x| threshold(x, y)));
        let mut is_dark = Vec::with_capacity(photo.pixels.len());
        for (y, row) in photo.pixels.chunks(photo.width).enumerate() {
            for (part, &threshold) in row.chunks(tile).zip(&thresholds[y / tile]) {
                is_dark.extend(part.iter().map(|&grey| grey < threshold));
            }
        }
        Self { width: photo.width, is_dark }
    }

    fn at(&self, point: Point) -> Option<bool> {
        let is_inside = point.x >= 0.0 && point.y >= 0.0 && point.x < self.width as f32;
        let index = (point.y as usize).checked_mul(self.width).filter(|_| is_inside)? + point.x as usize;
        self.is_dark.get(index).copied()
    }

    /// If the line through `from` crosses a finder: its middle on that line, and the steps in a module.
    fn cross(&self, from: Point, step: Point, most_steps: f32) -> Option<(Point, f32)> {
        let edges = |sign: f32| {
            let mut steps = 0.0;
            let mut edges = [0.0; 3];
            for (edge, is_dark) in edges.iter_mut().zip([true, false, true]) {
                while self.at(from + step * (sign * steps))? == is_dark {
                    steps = Some(steps + 1.0).filter(|&steps| steps < most_steps)?;
                }
                *edge = steps - 0.5;
            }
            Some(edges)
        };
        let ([a, b, c], [d, e, f]) = (edges(-1.0)?, edges(1.0)?);
        // Ink that spreads moves a ring's two edges opposite ways, so measure between the middles of the dark rings.
        let (back, forth) = ((b + c) / 2.0, (e + f) / 2.0);
        is_finder([c - b, b - a, a + d, e - d, f - e])
            .then(|| (from + step * ((forth - back) / 2.0), (back + forth) / 6.0))
    }

    /// The finder that a row seems to cross at `middle`, if other directions bear it out.
    fn confirm(&self, middle: Point, width: f32) -> Option<Finder> {
        let (centre, _) = self.cross(middle, Point::new(0.0, 1.0), width * 1.5)?;
        let (centre, module) = self.cross(centre, Point::new(1.0, 0.0), width)?;
        let mut diagonals = [0.5, -0.5].into_iter().map(|y| self.cross(centre, Point::new(0.5, y), width * 3.0));
        diagonals.any(|crossing| crossing.is_some()).then_some(Finder { centre, module, rows: 1.0 })
    }

    fn finders(&self) -> Vec<Finder> {
        let (mut open, mut closed) = (Vec::<Finder>::new(), Vec::new());
        for (y, row) in self.is_dark.chunks(self.width).enumerate() {
            let (mut runs, mut x) = ([0.0; 5], 0.0);
            for run in row.chunk_by(|a, b| a == b) {
                runs = [runs[1], runs[2], runs[3], runs[4], run.len() as f32];
                x += runs[4];
                if !run[0] || !is_finder(runs) {
                    continue;
                }
                let middle = Point::new(x - runs[4] - runs[3] - runs[2] / 2.0, y as f32 + 0.5);
                let Some(found) = self.confirm(middle, runs.iter().sum()) else { continue };
                if let Some(known) = open.iter_mut().find(|known| known.is_same(&found)) {
                    known.merge(&found);
                } else if open.len() < MAX_OPEN {
                    open.push(found);
                }
            }
            closed.extend(open.extract_if(.., |finder| finder.centre.y + 3.0 * finder.module < y as f32));
        }
        closed.extend(open);
        closed.sort_by(|a, b| b.rows.total_cmp(&a.rows));
        closed.truncate(MAX_FINDERS);
        closed
    }

    /// A module's length at each end of the line between two finders.
    fn modules_along(&self, ends: [Finder; 2]) -> Option<[f32; 2]> {
        const STEP: f32 = 0.25;
        let line = ends[1].centre - ends[0].centre;
        let along = line * (1.0 / line.length());
        let [start, end] = ends.map(|finder| {
            let offsets =
                [-0.6, -0.3, 0.0, 0.3, 0.6].map(|side| Point::new(-along.y, along.x) * (side * finder.module));
            let cross = |offset| self.cross(finder.centre + offset, along * STEP, 8.0 * finder.module / STEP);
            let lengths: Vec<f32> = offsets.into_iter().filter_map(cross).map(|(_, steps)| steps * STEP).collect();
            (!lengths.is_empty()).then(|| lengths.iter().sum::<f32>() / lengths.len() as f32)
        });
        Some([start?, end?])
    }
}

impl Finder {
    fn is_same(&self, other: &Self) -> bool {
        (self.centre - other.centre).length() < 1.5 * self.module && (0.6..1.6).contains(&(self.module / other.module))
    }

    fn merge(&mut self, other: &Self) {
        self.rows += 1.0;
        self.centre = self.centre + (other.centre - self.centre) * (1.0 / self.rows);
        self.module += (other.module - self.module) / self.rows;
    }
}

fn is_finder(runs: [f32; 5]) -> bool {
    let module = runs.iter().sum::<f32>() / 7.0;
    module >= 1.0 && runs.iter().zip(RATIOS).all(|(run, ratio)| (run / module - ratio).abs() < 0.45 + 0.2 * ratio)
}

/// How unlike a code's top left, top right and bottom left these are. None if they cannot be those.
fn misfit(three: [Finder; 3]) -> Option<f32> {
    let [top, left] = [1, 2].map(|index| three[index].centre - three[0].centre);
    let sine = (top.x * left.y - top.y * left.x) / (top.length() * left.length());
    let [smallest, largest] =
        [f32::min, f32::max].map(|pick| three.iter().fold(three[0].module, |a, b| pick(a, b.module)));
    let (stretch, spread) = ((top.length() / left.length()).ln().abs(), (largest / smallest).ln());
    let doubt: f32 = three.iter().map(|finder| (1.0 - finder.rows / (2.0 * finder.module)).max(0.0)).sum();
    let is_possible = sine > 0.6 && stretch < 0.7 && spread < 0.8 && top.length() > 7.0 * smallest;
    is_possible.then_some(2.0 * (1.0 - sine) + stretch + spread + doubt)
}

/// The likeliest threes of finders, best first.
pub(super) fn corners(bitmap: &Bitmap) -> Vec<Corners> {
    let finders = &bitmap.finders();
    let pairs = finders.iter().flat_map(|&a| finders.iter().map(move |&b| (a, b)));
    let threes = pairs.flat_map(|(a, b)| finders.iter().map(move |&c| [a, b, c]));
    let mut guesses: Vec<_> = threes.filter_map(|three| Some((misfit(three)?, three))).collect();
    guesses.sort_by(|a, b| a.0.total_cmp(&b.0));
    let measure = |(_, [a, b, c]): (f32, [Finder; 3])| {
        let modules = [bitmap.modules_along([a, b])?, bitmap.modules_along([a, c])?];
        Some(Corners { centres: [a.centre, b.centre, c.centre], modules })
    };
    guesses.into_iter().take(4 * MAX_GUESSES).filter_map(measure).take(MAX_GUESSES).collect()
}
