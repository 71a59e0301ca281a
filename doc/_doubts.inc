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
points at most under propensity weights, and with tuned thresholds they add next to
nothing. ``"balanced"`` overshoots, and is then the worst model on all three data sets.

**L1 is no better than L2 on rare labels**, unless both are cut at 0.5. With tuned
thresholds L2 is level or ahead in the tail, and on citeulike-8k its AP is 4 points
higher. L1's gain is a sparse model. The two penalties together, with propensity
weights, are level with L2 on bibtex and cooking, and a little behind on citeulike-8k.

Head and tail each hold a third of the training positives. AP is the mean over labels.
Precision and recall (P/R) are pooled, at 0.5. F1 is pooled, at 0.5 / at tuned thresholds.

bibtex: 90 tail labels of 159, on up to 57 training rows:

===================  =======  =======  =========  =========  =========
Model                Penalty  Tail AP  Tail P/R   Tail F1    Head F1
===================  =======  =======  =========  =========  =========
L1                   1        34.8     73.8/8.9   15.8/36.6  63.7/64.2
L1, propensity       2        34.5     58.0/18.7  28.3/37.1  65.1/65.2
L1, balanced         8        31.3     20.8/55.7  30.3/34.7  54.9/64.1
L2                   2        35.2     81.2/5.7   10.6/37.5  62.7/63.6
L2, propensity       4        35.8     74.2/10.3  18.1/37.6  64.3/64.3
L1 + L2, propensity  1        35.7     65.9/16.0  25.8/38.3  65.5/65.2
===================  =======  =======  =========  =========  =========

cooking: 213 tail labels of 246, on up to 69 training rows:

===================  =======  =======  =========  =========  =========
Model                Penalty  Tail AP  Tail P/R   Tail F1    Head F1
===================  =======  =======  =========  =========  =========
L1                   2        45.3     73.0/34.8  47.2/49.5  47.9/58.2
L1, propensity       8        44.9     63.6/44.1  52.1/48.9  47.8/55.9
L1, balanced         8        43.9     30.1/56.9  39.4/46.9  46.7/54.5
L2                   4        45.3     81.7/17.8  29.2/51.0  44.0/57.5
L2, propensity       8        45.6     73.4/31.7  44.3/50.6  46.8/57.9
L1 + L2, propensity  4        46.5     63.1/45.2  52.6/50.3  50.2/57.8
===================  =======  =======  =========  =========  =========

citeulike-8k: 234 tail labels of 278, on up to 25 training rows:

===================  =======  =======  ========  =========  =========
Model                Penalty  Tail AP  Tail P/R  Tail F1    Head F1
===================  =======  =======  ========  =========  =========
L1                   2        16.1     41.7/1.0  2.0/15.4   6.5/23.1
L1, propensity       2        18.0     23.5/8.6  12.6/15.3  14.8/23.6
L1, balanced         32       17.4     5.4/27.1  9.0/13.3   15.0/22.3
L2                   2        20.1     41.7/1.0  2.0/17.2   8.0/23.9
L2, propensity       8        21.2     43.2/3.2  6.0/17.6   6.8/25.5
L1 + L2, propensity  2        19.3     32.1/7.2  11.8/16.1  11.5/24.3
===================  =======  =======  ========  =========  =========

What does the gain cost the frequent labels?
~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~

**In F1, little.** Each label has its own model and threshold. Above, tuned thresholds
keep or raise the head's F1; with them, propensity weights move L1's by +1.0, −2.3 and +0.5.

**In a top k, a good deal**, because labels compete for the places. Only on bibtex are
propensity weights nearly free. On citeulike-8k they buy 3.4 points of tail recall for 6.9
of head recall and 4.5 of P@3. There ``tail_boost=0.5`` is the better bargain, and needs no
new fit. Head, torso and tail are the recall of those labels in the top 3, out of all labels:

============  ==============  ====  =====  ====  ====  =====
Data          L1 model        Head  Torso  Tail  P@3   PSP@3
============  ==============  ====  =====  ====  ====  =====
bibtex        plain           70.4  43.3   32.2  39.7  54.2
bibtex        propensity      68.7  43.9   36.3  40.5  55.8
bibtex        tail_boost=0.5  69.0  42.9   34.3  39.7  54.6
bibtex        tail_boost=1    66.5  42.8   37.1  39.8  55.1
cooking       plain           66.9  60.9   52.3  46.3  59.2
cooking       propensity      60.5  59.2   56.9  45.4  60.3
cooking       tail_boost=0.5  63.4  60.5   55.4  46.1  60.2
cooking       tail_boost=1    59.2  60.1   57.6  45.4  60.5
citeulike-8k  plain           26.4  16.6   6.4   47.3  26.0
citeulike-8k  propensity      19.5  15.4   9.8   42.8  27.3
citeulike-8k  tail_boost=0.5  22.1  16.9   9.0   46.0  27.9
citeulike-8k  tail_boost=1    16.9  16.5   11.5  42.8  28.7
============  ==============  ====  =====  ====  ====  =====

Does L1 resist shifted features?
~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~

**Only the shift that the theory names**: an adversary who moves every feature a little,
those that are 0 too. There L1 keeps far more of its AP than L2. Against a step of bounded
Euclidean length they tie. Under shifts that are more like real text, words dropped or
added at random, **L2 is level or better**. Both collapse when a positive row loses the
word that helps it most, L1 further.

Rows have unit length, and random shifts restore it. The adversary knows the weights and
the truth, and attacks each label apart. Mean AP over the labels, L1/L2:

============================  =========  =========  ============
Shift                         bibtex     cooking    citeulike-8k
============================  =========  =========  ============
none                          39.6/40.4  45.7/45.8  17.6/20.8
random: 30% of words dropped  31.3/33.6  35.8/36.2  15.2/19.0
random: as many words added   32.0/34.0  34.0/37.6  14.6/19.0
worst: each feature by 0.001  32.2/17.8  44.4/41.3  16.6/14.6
worst: each feature by 0.005  15.2/2.7   41.4/30.0  14.7/5.0
worst: a step of length 0.02  22.3/22.1  39.8/38.7  13.7/13.5
worst: best word dropped      14.3/20.8  3.5/4.5    2.7/4.5
============================  =========  =========  ============
