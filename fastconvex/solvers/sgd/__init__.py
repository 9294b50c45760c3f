"""Stochastic, mini-batch and full gradient descent. It proves nothing.

    minimise  mean of weight * loss(y * (w.x + b)) + l2 / 2 * |w|^2 + l1 * |w|_1

With g the mean gradient of a batch, a step is

    v <- (1 - rate * l2) * v - rate * g,   t <- (1 - rate * l2) * t + rate * l1,   w = soft_threshold(v, t)

A threshold that accumulates is dual averaging (Xiao, 2010, JMLR 11), which keeps exact zeros under noisy
gradients. The lazy scaling of v, and of the average of the iterates, follows Bottou (2012), "Stochastic
gradient descent tricks". The rate from the data is 1 / (max(L, 1 / DoG) + l2 * (1 + steps)). L estimates a
batch's smoothness, and DoG adapts the rate of Ivgi, Hinder and Carmon (2023), "DoG is SGD's best friend".
Averaging is Polyak and Juditsky's (1992), and the passive-aggressive rates are Crammer et al.'s (2006).

A column's penalty factor multiplies its l2 and its l1, and bounds are met by projecting after each step.
"""
