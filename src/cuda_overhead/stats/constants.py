"""Every constant of the statistics, with its reason. docs/method.md explains how they are used.

"Chosen" marks a value that was picked by looking at runs on shared virtual machines. Score such
a value only on other runs.
"""

# Quiet costs

# The quantile of a side's slices that is its quiet cost. It is low enough to leave out noise, and
# high enough to rest on many slices.
QUIET_QUANTILE = 0.1
# The lowest quantile in use, which is about the quickest of a default run's 200 slices.
LEAST_QUANTILE = 0.005
# Times within this factor of each other are from one state of the machine. Chosen.
SAME_STATE = 1.1
# A time this many times another is clearly longer. The slow states that we have met are 1.5 to 2
# times as slow, and this is halfway to the mildest.
CLEARLY_LONGER = 1.25

# Intervals

# The chance that the rounds' part of an interval misses, if the rounds are independent. The custom.
ERROR_RATE = 0.05
# The usual least number for a percentile interval.
RESAMPLES = 1000
# Fewer figures than this are too few to resample. It is the number of rounds of `--fast`.
LEAST_ROUNDS = 8
# The allowance for drift between runs, as a share of an overhead. Chosen.
DRIFT = 0.04
# The allowance for sides from separate runs, as a share of each side's whole time. Chosen.
UNPAIRED_DRIFT = 0.08
# The allowance for a change that was also measured in units of the reference. Chosen.
REFERENCE_DRIFT = 0.02
# The clock's unit. No allowance is smaller, and no change is a share of less.
LEAST_NS = 1.0
# An iteration this long can outlast the state that the reference before it met. It is ten slices.
LONG_ITERATION_NS = 2e6

# Pauses

# A pause must show in so many rounds: the fewest whose median can ignore one of them.
LEAST_PAUSE_ROUNDS = 3
# A round needs so many slices to show a pause. It is the number that `--fast` takes.
LEAST_SLICES = 5
# A slice that takes so many times the median has stalled. No slow state that we have met does that.
STALL = 2.5
# What stalls must add to show a pause, as a share of the cost. Chosen.
LEAST_STALLED = 0.03
# The same for slices that are only clearly longer, which noise makes more often. Chosen.
LEAST_RAISED = 0.15
# Both limits rise by so many times the share that interruptions add to the references. Chosen.
INTERRUPTION_MARGIN = 2
# A slow state slows a case by at most this power of what it does to the reference. Chosen.
STEEPEST_SLOWDOWN = 1.3
# A watch joins many loops into one, which adds less than this to an iteration, in references.
JOINING_COST = 0.25
# The share of the rounds that is enough to go by: the fastest give a pause's figure, and so many
# with long stalls put a verdict in doubt. Chosen.
SOME_ROUNDS = 0.25

# Verdicts

# A difference under this share of the C++ time cannot be resolved. Chosen.
RESOLUTION = 0.01
# The two languages' loops differ by a few nanoseconds even when they are empty.
LOOP_DIFFERENCE_NS = 10
