"""QuantLib's Monte Carlo Asian engine with its control variate: 12 fixings, value only.

Usage: python quantlib.py TOLERANCE    prints "seconds,value,error"
"""

import sys
import time

import QuantLib as ql

today = ql.Date(1, 1, 2025)
ql.Settings.instance().evaluationDate = today
days = ql.Actual360()
process = ql.BlackScholesProcess(
    ql.QuoteHandle(ql.SimpleQuote(100)),
    ql.YieldTermStructureHandle(ql.FlatForward(today, 0.05, days)),
    ql.BlackVolTermStructureHandle(ql.BlackConstantVol(today, ql.NullCalendar(), 0.2, days)),
)
dates = [today + 30 * k for k in range(1, 13)]
option = ql.DiscreteAveragingAsianOption(
    ql.Average.Arithmetic, 0.0, 0, dates,
    ql.PlainVanillaPayoff(ql.Option.Call, 100), ql.EuropeanExercise(dates[-1]),
)
option.setPricingEngine(
    ql.MCDiscreteArithmeticAPEngine(
        process, "pseudorandom", controlVariate=True, requiredTolerance=float(sys.argv[1]), seed=1
    )
)
start = time.process_time()
value = option.NPV()
print("%.6f,%.8g,%.4g" % (time.process_time() - start, value, option.errorEstimate()))
