.. _doubts:

Three doubts about the robust hinge
-----------------------------------

.. code-block:: sh

   python examples/benchmarks/doubts.py

The baseline, L2, is ``RobustHingeClassifier(alpha=0, l2=...)``: the same squared hinge
under the other penalty. Each model's penalty (``alpha``, or ``l2`` for L2) is doubled or halved
while that raises micro- plus macro-F1, at tuned thresholds, on a held-out quarter of the
training rows. The model is then fitted on all training rows and scored on the test rows.
"L1 + L2" keeps ``l2=1``. Because L2 weights are dense, these runs use every 3rd label of
cooking and every 30th of citeulike-8k, except in the table of the top 3. Figures are in
percent, from one split: read a difference of a point or so as a tie.

Are a rare label's positives drowned out?
~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~

**At a threshold of 0.5, yes.** Plain L1 finds 9%, 35% and 1% of the tail's positives.
Mostly the threshold is at fault. Average precision (AP), which needs none, moves by two
points at most under propensity weights, and with tuned thresholds they add under a
point. ``"balanced"`` overshoots, and is then the worst model on all three data sets.

**L1 is no better than L2 on rare labels**, unless both are cut at 0.5. With tuned
thresholds L2 is level or ahead in the tail, and on citeulike-8k its AP is 4.5 points
higher. L1's gain is a sparse model. The two penalties together, with propensity
weights, are within a point of L2 on bibtex and cooking, and a little behind on citeulike-8k.

Head and tail each hold a third of the training positives. AP is the mean over labels.
Precision and recall (P/R) are pooled, at 0.5. F1 is pooled, at 0.5 / at tuned thresholds.

bibtex: 90 tail labels of 159, on up to 57 training rows:

===================  =======  =======  =========  =========  =========
Model                Penalty  Tail AP  Tail P/R   Tail F1    Head F1
===================  =======  =======  =========  =========  =========
L1                   1        34.7     73.7/8.8   15.8/36.6  63.7/64.2
L1, propensity       2        34.5     58.1/18.8  28.4/37.1  65.1/65.2
L1, balanced         8        31.3     20.8/55.7  30.3/34.8  54.9/64.1
L2                   4        36.4     84.8/2.7   5.3/38.4   60.1/64.2
L2, propensity       4        35.7     74.4/10.3  18.1/37.6  64.3/64.2
L1 + L2, propensity  1        35.5     66.2/15.9  25.7/37.8  65.5/65.3
===================  =======  =======  =========  =========  =========

cooking: 213 tail labels of 246, on up to 69 training rows:

===================  =======  =======  =========  =========  =========
Model                Penalty  Tail AP  Tail P/R   Tail F1    Head F1
===================  =======  =======  =========  =========  =========
L1                   2        45.3     72.8/35.0  47.3/49.7  47.9/58.2
L1, propensity       4        46.1     59.3/46.8  52.3/50.3  51.1/58.0
L1, balanced         8        43.9     30.1/56.9  39.4/46.9  46.7/54.5
L2                   8        45.8     85.9/9.4   17.0/49.8  37.9/57.8
L2, propensity       8        45.6     73.6/31.2  43.8/50.6  46.5/57.9
L1 + L2, propensity  4        46.5     63.0/45.3  52.7/50.4  50.0/57.9
===================  =======  =======  =========  =========  =========

citeulike-8k: 234 tail labels of 278, on up to 25 training rows:

===================  =======  =======  ========  =========  =========
Model                Penalty  Tail AP  Tail P/R  Tail F1    Head F1
===================  =======  =======  ========  =========  =========
L1                   2        16.1     41.7/1.0  2.0/15.4   6.5/23.1
L1, propensity       2        18.0     23.5/8.6  12.6/15.4  14.8/23.6
L1, balanced         32       17.3     5.4/27.1  9.0/13.6   15.0/22.4
L2                   8        20.6     0.0/0.0   0.0/17.6   3.3/25.4
L2, propensity       8        21.0     43.2/3.2  6.0/17.7   6.8/25.5
L1 + L2, propensity  2        19.4     32.1/7.2  11.8/16.5  11.5/24.3
===================  =======  =======  ========  =========  =========

What does the gain cost the frequent labels?
~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~

**In F1, little.** Each label has its own model and threshold. Above, tuned thresholds
keep or raise the head's F1; with them, propensity weights move L1's by +1.0, −0.2 and +0.5.

**In a top k, a good deal**, because labels compete for the places. Only on bibtex are
propensity weights nearly free. On citeulike-8k they buy 3.4 points of tail recall for 6.8
of head recall and 4.4 of P@3. There ``tail_boost=0.5`` is the better bargain, and needs no
new fit. Head, torso and tail are the recall of those labels in the top 3, out of all labels:

============  ==============  ====  =====  ====  ====  =====
Data          L1 model        Head  Torso  Tail  P@3   PSP@3
============  ==============  ====  =====  ====  ====  =====
bibtex        plain           70.4  43.3   32.1  39.6  54.1
bibtex        propensity      68.7  43.9   36.4  40.5  55.9
bibtex        tail_boost=0.5  68.9  43.0   34.3  39.7  54.6
bibtex        tail_boost=1    66.6  42.7   37.2  39.8  55.1
cooking       plain           66.8  60.9   52.4  46.3  59.2
cooking       propensity      59.9  59.5   57.1  45.4  60.5
cooking       tail_boost=0.5  63.3  60.5   55.4  46.1  60.2
cooking       tail_boost=1    59.2  60.1   57.6  45.4  60.4
citeulike-8k  plain           26.3  16.6   6.4   47.2  26.0
citeulike-8k  propensity      19.5  15.4   9.8   42.8  27.3
citeulike-8k  tail_boost=0.5  22.1  16.9   9.0   46.0  27.9
citeulike-8k  tail_boost=1    16.8  16.4   11.4  42.7  28.7
============  ==============  ====  =====  ====  ====  =====

Does L1 resist shifted features?
~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~

**Only the shift that the theory names**: an adversary who moves every feature a little,
those that are 0 too. There L1 keeps far more of its AP than L2. Against a step of bounded
Euclidean length they are within about two points. Under shifts that are more like real text, words dropped or
added at random, **L2 is level or better**. Both collapse when a positive row loses the
word that helps it most, L1 further.

Rows have unit length, and random shifts restore it. The adversary knows the weights and
the truth, and attacks each label apart. Mean AP over the labels, L1/L2:

============================  =========  =========  ============
Shift                         bibtex     cooking    citeulike-8k
============================  =========  =========  ============
none                          39.5/41.6  45.7/46.3  17.5/21.5
random: 30% of words dropped  31.3/34.8  35.8/36.3  15.1/19.7
random: as many words added   32.0/35.7  33.9/37.7  14.6/19.4
worst: each feature by 0.001  32.1/20.3  44.1/41.8  16.6/15.1
worst: each feature by 0.005  15.2/3.3   41.4/31.4  14.6/4.8
worst: a step of length 0.02  22.3/24.2  39.8/39.4  13.7/14.9
worst: best word dropped      14.3/21.3  3.2/5.0    2.4/4.7
============================  =========  =========  ============
