from bayeslogit.fitting.brm import *
from bayeslogit.fitting.coefficients import *
from bayeslogit.fitting.glm import glm
from bayeslogit.priors.stated import prior
from bayeslogit.model.links import *
from bayeslogit.model.frames import *
