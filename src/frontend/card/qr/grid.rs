//! Lays a code's grid over a photograph, and samples its modules.
//!
//! The finders give three points. The dotted timing lines between them give the version and the perspective, and the
//! alignment patterns give what is left: a lens's distortion and the paper's curl. Places in the code are in modules,
//! with a module's centre on whole numbers.

use super::finders::Corners;
use super::symbol::{self, Modules, VERSIONS};
use crate::frontend::card::photo::{Photo, Point};

/// The row and column of the top left finder's centre, and of the timing lines.
const FINDER: f32 = 3.0;
const TIMING: f32 = 6.0;
/// How well timing lines must match, and an alignment pattern, as a correlation.
const GOOD_TIMING: f32 = 0.4;
const GOOD_ALIGNMENT: f32 = 0.6;
/// How many modules on each side set a module's threshold.
const THRESHOLD_REACH: usize = 6;

/// A flat code, seen in perspective.
#[derive(Clone, Copy)]
pub(super) struct Grid<'a> {
    photo: &'a Photo,
    version: usize,
    centres: [Point; 3],
    /// The distance from the camera of the top right and bottom left finders, over that of the top left.
    depths: [f32; 2],
}

/// The brightness of each module, row by row.
pub(super) struct Samples {
    size: usize,
    greys: Vec<f32>,
}

/// The one or two grids whose timing lines best match the photograph.
pub(super) fn candidates<'a>(photo: &'a Photo, corners: &Corners) -> Vec<Grid<'a>> {
    let Corners { centres, modules } = *corners;
    let span = |edge: usize| (centres[edge + 1] - centres[0]).length() / (modules[edge][0] * modules[edge][1]).sqrt();
    let estimate = ((span(0) + span(1)) / 2.0 - 10.0) / 4.0;
    let depths = modules.map(|[near, far]| (near / far).sqrt());
    let versions = VERSIONS.filter(|&version| (version as f32 - estimate).abs() < 1.0 + estimate / 10.0);
    let mut fits: Vec<_> = versions.map(|version| Grid { photo, version, centres, depths }.fit_timing()).collect();
    fits.sort_by(|a, b| b.0.total_cmp(&a.0));
    fits.into_iter().take(2).filter(|&(score, _)| score > GOOD_TIMING).map(|(_, grid)| grid).collect()
}

impl Grid<'_> {
    /// The same grid on a photograph of twice the size.
    pub(super) fn doubled<'b>(&self, photo: &'b Photo) -> Grid<'b> {
        Grid { photo, version: self.version, centres: self.centres.map(|centre| centre * 2.0), depths: self.depths }
    }

    fn size(&self) -> usize {
        symbol::size(self.version)
    }

    fn grey(&self, place: Point) -> f32 {
        let span = self.size() as f32 - 1.0 - 2.0 * FINDER;
        let (across, down) = ((place.x - FINDER) / span, (place.y - FINDER) / span);
        let [a, b, c] = [1.0 - across - down, across * self.depths[0], down * self.depths[1]];
        self.photo.grey((self.centres[0] * a + self.centres[1] * b + self.centres[2] * c) * (1.0 / (a + b + c)))
    }

    /// How well the brightness at these places follows whether they should be dark, from -1 to 1.
    fn correlation(&self, places: impl Iterator<Item = (Point, bool)>) -> f32 {
        let (mut count, mut lights, mut sum, mut light_sum, mut squares) = (0.0, 0.0, 0.0, 0.0, 0.0);
        for (place, is_dark) in places {
            let (grey, light) = (self.grey(place) - 128.0, f32::from(!is_dark));
            count = count + 1.0;
            lights = lights + light;
            sum = sum + grey;
            light_sum = light_sum + grey * light;
            squares = squares + grey * grey;
        }
        // A flat patch must not match by its grain alone.
        let variance = (squares - sum * sum / count).max(0.0) + 16.0 * count;
        (light_sum - sum * lights / count) / (variance * (lights - lights * lights / count)).sqrt()
    }

    /// Adjusts the depths to the timing lines, and says how well those then match.
    fn fit_timing(mut self) -> (f32, Self) {
        let (size, mut total) = (self.size(), 0.0);
        for edge in 0..2 {
            let fit = |step: i32| {
                let mut grid = self;
                // A step moves the middle of the edge by an eighth of a module.
                grid.depths[edge] *= (step as f32 * 0.5 / size as f32).exp();
                let line = |bow: f32| {
                    (7..size - 7).map(move |index| {
                        let share = index as f32 / size as f32;
                        let (along, aside) = (index as f32, TIMING + 4.0 * bow * share * (1.0 - share));
                        (if edge == 0 { Point::new(along, aside) } else { Point::new(aside, along) }, index % 2 == 0)
                    })
                };
                let bows = [0.0, -0.6, 0.6, -1.2, 1.2].into_iter().take(1 + self.version.min(14) / 7 * 2);
                let score = bows.map(|bow| grid.correlation(line(bow))).fold(0.0, f32::max);
                (score - step.abs() as f32 * 0.1 / size as f32, grid)
            };
            let reach = 2 + size as i32 / 6;
            let (score, best) = (-reach..=reach).map(fit).fold((0.0, self), |a, b| if b.0 > a.0 { b } else { a });
            total = total + score;
            self = best;
        }
        (total / 2.0, self)
    }

    /// Where the alignment pattern is that should be within `reach` of `expected`.
    fn find_alignment(&self, expected: Point, reach: i32) -> Option<Point> {
        let square = |reach: i32| (-reach..=reach).flat_map(move |y| (-reach..=reach).map(move |x| (x, y)));
        let search = |around: Point, steps: i32, step: f32| {
            let score = |(x, y): (i32, i32)| {
                let centre = around + Point::new(x as f32, y as f32) * step;
                let module = |(x, y): (i32, i32)| (centre + Point::new(x as f32, y as f32), x.abs().max(y.abs()) != 1);
                (self.correlation(square(2).map(module)) - 0.02 * (centre - expected).length(), centre)
            };
            square(steps).map(score).collect::<Vec<_>>()
        };
        let best = |scores: &[(f32, Point)]| scores.iter().copied().max_by(|a, b| a.0.total_cmp(&b.0));
        let near = search(best(&search(expected, 2 * reach, 0.5))?.1, 3, 0.2);
        // In a sharp picture the peak is flat, so take the middle of its top.
        let peak = best(&near).filter(|&(score, _)| score > GOOD_ALIGNMENT)?.0;
        let top: Vec<Point> = near.iter().filter(|(score, _)| *score > peak - 0.08).map(|&(_, place)| place).collect();
        Some(top.iter().fold(Point::default(), |sum, &place| sum + place) * (1.0 / top.len() as f32))
    }

    /// How far each alignment pattern is from where the grid has it. Each is looked for where its neighbours suggest.
    fn shifts(&self, lines: &[usize]) -> Vec<Vec<Point>> {
        let last = lines.len() - 1;
        let mut shifts = vec![vec![Point::default(); lines.len()]; lines.len()];
        for (row, column) in (0..=last).flat_map(|row| (0..=last).map(move |column| (row, column))) {
            let guess = match (row, column) {
                _ if self.version == 1 || [(0, 0), (0, last), (last, 0)].contains(&(row, column)) => continue,
                (0, _) => shifts[0][column - 1],
                (_, 0) => shifts[row - 1][0],
                _ => shifts[row - 1][column] + shifts[row][column - 1] - shifts[row - 1][column - 1],
            };
            let place = Point::new(lines[column] as f32, lines[row] as f32);
            let found = self.find_alignment(place + guess, if last == 1 { 4 } else { 2 });
            shifts[row][column] = found.map_or(guess, |found| found - place);
        }
        shifts
    }

    pub(super) fn sample(&self) -> Samples {
        let (size, lines) = (self.size(), symbol::alignment_lines(self.version));
        let shifts = self.shifts(&lines);
        let between = |at: usize| {
            let index = lines.partition_point(|&line| line <= at).clamp(1, lines.len() - 1) - 1;
            (index, (at as f32 - lines[index] as f32) / (lines[index + 1] - lines[index]) as f32)
        };
        let grey = |(x, y): (usize, usize)| {
            let ((column, across), (row, down)) = (between(x), between(y));
            let shift = |row: usize| shifts[row][column] * (1.0 - across) + shifts[row][column + 1] * across;
            let centre = Point::new(x as f32, y as f32) + shift(row) * (1.0 - down) + shift(row + 1) * down;
            let spots = [(-0.15, -0.15), (0.15, -0.15), (-0.15, 0.15), (0.15, 0.15)];
            spots.into_iter().map(|(x, y)| self.grey(centre + Point::new(x, y))).sum()
        };
        Samples { size, greys: (0..size * size).map(|index| grey((index % size, index / size))).collect() }
    }
}

impl Samples {
    /// Which modules are darker than those around them.
    pub(super) fn modules(&self, sharpening: f32) -> Modules {
        let size = self.size;
        let near = |at: usize, reach: usize| at.saturating_sub(reach)..(at + reach + 1).min(size);
        let mean_across = |index: usize| {
            let greys = &self.greys[index - index % size..][near(index % size, THRESHOLD_REACH)];
            greys.iter().sum::<f32>() / greys.len() as f32
        };
        let across: Vec<f32> = (0..size * size).map(mean_across).collect();
        let is_dark = |index: usize| {
            let (x, y, grey) = (index % size, index / size, self.greys[index]);
            let rows = near(y, THRESHOLD_REACH);
            let mean = rows.clone().map(|y| across[y * size + x]).sum::<f32>() / rows.len() as f32;
            let cross = near(x, 1).map(|x| y * size + x).chain(near(y, 1).map(|y| y * size + x));
            grey + sharpening * cross.map(|other| grey - self.greys[other]).sum::<f32>() / 4.0 < mean
        };
        Modules { size, is_dark: (0..size * size).map(is_dark).collect() }
    }
}
